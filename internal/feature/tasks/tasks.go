// Package tasks assigns tasks to hosts and applies them.
//
// [Library.Assign] asks the top file and the classifier. [Library.Plan]
// renders all of a host's steps, so that a mistake changes nothing. [Library.Apply]
// carries them out over one connection.
package tasks

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/roster"
)

// A Library is the tasks, tops and parameters of a config folder. It is safe for concurrent use.
type Library struct {
	*params.Store
	dir        string
	hasTop     bool
	top        []*TopEntry
	decider    *roster.Decider // of the top's targets
	topRules   []roster.Rule
	tagRule    roster.Rule
	classifier classifier.Classifier
	// searched holds the folders in which an environment looks for a task, if they are not just its own.
	searched map[string][]string

	folders   params.Folders
	tasks     lazy.Cache[[]*step]
	sources   lazy.Cache[sourceFile]
	templates lazy.Cache[*renderer]
	// fileSteps returns those of every task in every environment.
	fileSteps func() ([]*step, error)
}

// A Ref names a task in an environment.
type Ref struct {
	Env, Name string
	// Origin is what assigned it.
	Origin roster.Origin
}

func (r Ref) String() string { return r.Env + "/" + r.Name }

// Open reads the top file. Tasks are read when they are needed.
func Open(c *config.Config) (*Library, error) {
	if c.Dir == "" {
		return nil, errors.New("tasks live in the config folder, and there is none; name it with --config")
	}
	store, err := params.New(c)
	if err != nil {
		return nil, err
	}
	l := &Library{Store: store, dir: c.Dir}
	l.fileSteps = sync.OnceValues(l.readFileSteps)
	l.classifier, err = classifier.New(c.Tops)
	if err != nil {
		return nil, err
	}
	l.searched, err = decodeEnvironments(c.Environments)
	if err != nil {
		return nil, err
	}
	return l, l.readTop(c)
}

func decodeEnvironments(section *tree.Node) (map[string][]string, error) {
	var dec yamlfile.Decoder
	searched := map[string][]string{}
	for _, d := range dec.Map(section) {
		searched[d.Key] = dec.Strings(d)
		if len(searched[d.Key]) == 0 {
			dec.Want(d, "a list of the folders in tasks/ to look in, such as ["+d.Key+", base]")
		}
	}
	return searched, dec.Err
}

// A task is the steps of one file.
type task struct {
	// Ref has the environment in which the file was found.
	Ref
	steps []*step
}

// load finds a task in the first of its environment's folders that has it.
func (l *Library) load(ref Ref) (task, error) {
	envs := l.searched[ref.Env]
	where := ""
	if envs == nil {
		envs = []string{ref.Env}
	} else {
		where = ", which looks in " + strings.Join(envs, ", ")
	}
	for _, env := range envs {
		path, err := l.findTask(env, ref.Name)
		if err != nil {
			return task{}, err
		}
		if path != "" {
			steps, err := l.tasks.Get(path, func() ([]*step, error) { return readTask(path) })
			return task{Ref{env, ref.Name, ref.Origin}, steps}, err
		}
	}
	return task{}, ref.Origin.Errorf("there is no task %q in the environment %q%s", ref.Name, ref.Env, where)
}

// findTask looks among the files that exist, and returns "" if none is the task.
// As in Salt, a.b is also tasks/ENV/a/b.yaml.
func (l *Library) findTask(env, name string) (string, error) {
	for _, names := range [][]string{{name}, strings.Split(name, ".")} {
		last := len(names) - 1
		dir, _, err := l.folders.Find(filepath.Join(l.dir, "tasks"), append([]string{env}, names[:last]...)...)
		path := ""
		if dir != "" {
			path, err = l.folders.FindOne(dir, names[last], ".yaml", ".yml")
		}
		if path != "" || err != nil {
			return path, err
		}
	}
	return "", nil
}
