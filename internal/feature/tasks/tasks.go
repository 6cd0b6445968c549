// Package tasks assigns tasks to hosts and applies them. A task is a YAML file with a list of steps,
// each of which manages a file or runs a command.
//
// [Library.Assign] chooses a host's tasks from the top file and the classifier. [Library.Plan] renders all of the
// host's steps in advance, so that a mistake is found before anything is changed. The work of "apply" does
// both, and then runs the steps over one connection.
package tasks

import (
	"errors"
	"path/filepath"
	"slices"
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

// A Library holds the tasks, top file and parameters of a config folder. It is safe for concurrent use.
type Library struct {
	// dirs are the config's folders. The last is its own, and overrides those of the files that it includes.
	dirs       []string
	parameters *params.Store
	classifier classifier.Classifier
	// searchPaths holds, for each environment in the section "environments", the folders under tasks/
	// in which to look for a task. Any other environment looks only in its own folder.
	searchPaths map[string][]string

	hasTop bool
	top    []*TopEntry
	// decider matches hosts against the targets of top, and returns indexes into it.
	decider  *roster.Decider
	topRules []roster.Rule
	tagRule  roster.Rule

	folders   params.Folders
	tasks     lazy.Cache[[]*step]
	sources   lazy.Cache[sourceFile]
	templates lazy.Cache[*renderer]
	// allFileSteps returns the file steps of every task in every environment.
	allFileSteps func() ([]*step, error)
}

// A Ref names a task in an environment.
type Ref struct {
	Env, Name string
	// Origin is the line of the top file or config that assigned the task.
	Origin roster.Origin
}

func (r Ref) String() string { return r.Env + "/" + r.Name }

// Open reads the top file. Tasks are read when they are first needed.
func Open(c *config.Config) (*Library, error) {
	if c.Dir == "" {
		return nil, errors.New("tasks live in the config folder, and there is none; name it with --config")
	}
	parameters, err := params.New(c)
	if err != nil {
		return nil, err
	}
	l := &Library{dirs: c.Dirs, parameters: parameters}
	l.allFileSteps = sync.OnceValues(l.readFileSteps)
	l.classifier, err = classifier.New(c.Tops)
	if err != nil {
		return nil, err
	}
	l.searchPaths, err = decodeEnvironments(c.Environments)
	if err != nil {
		return nil, err
	}
	return l, l.readTop(c)
}

// Vars merges a host's vars from all the parameter sources.
func (l *Library) Vars(facts params.Facts) (*tree.Node, error) { return l.parameters.Vars(facts) }

func decodeEnvironments(section *tree.Node) (map[string][]string, error) {
	var dec yamlfile.Decoder
	searchPaths := map[string][]string{}
	for _, d := range dec.Map(section) {
		searchPaths[d.Key] = dec.Strings(d)
		if len(searchPaths[d.Key]) == 0 {
			dec.Want(d, "a list of the folders in tasks/ to look in, such as ["+d.Key+", base]")
		}
	}
	return searchPaths, dec.Err
}

var yamlExtensions = []string{".yaml", ".yml"}

// A task is the list of steps in one file.
type task struct {
	// ref.Env is the environment whose folder has the file, which may not be the environment that was asked for.
	ref   Ref
	steps []*step
}

// load returns a task from the first folder in its environment's search path that has it.
func (l *Library) load(ref Ref) (task, error) {
	envs := l.searchPaths[ref.Env]
	hint := ""
	if envs == nil {
		envs = []string{ref.Env}
	} else {
		hint = ", which looks in " + strings.Join(envs, ", ")
	}
	for _, env := range envs {
		path, err := l.findTask(env, ref.Name)
		if err != nil {
			return task{}, err
		}
		if path != "" {
			ref.Env = env
			steps, err := l.stepsOf(path)
			return task{ref: ref, steps: steps}, err
		}
	}
	return task{}, ref.Origin.Errorf("there is no task %q in the environment %q%s", ref.Name, ref.Env, hint)
}

// stepsOf reads a task's file once, so that each step has a single address for all hosts.
func (l *Library) stepsOf(path string) ([]*step, error) {
	return l.tasks.Get(path, func() ([]*step, error) { return readTask(path) })
}

// findTask returns the path of a task's file, or "" if there is none.
// As in Salt, the task a.b is either tasks/ENV/a.b.yaml or tasks/ENV/a/b.yaml.
func (l *Library) findTask(env, name string) (string, error) {
	for _, root := range slices.Backward(l.parameters.Roots("tasks")) {
		for _, elements := range [][]string{{name}, strings.Split(name, ".")} {
			last := len(elements) - 1
			dir, _, err := l.folders.Find(root, append([]string{env}, elements[:last]...)...)
			path := ""
			if dir != "" {
				path, err = l.folders.FindOne(dir, elements[last], yamlExtensions...)
			}
			if path != "" || err != nil {
				return path, err
			}
		}
	}
	return "", nil
}

// Names returns the sorted names of the tasks of all environments. It skips the folders that cannot be read.
func (l *Library) Names() (names []string) {
	l.parameters.EachFile("tasks", yamlExtensions, func(_, file string) error {
		if _, path, isInEnv := strings.Cut(strings.TrimSuffix(file, filepath.Ext(file)), "/"); isInEnv {
			names = append(names, strings.ReplaceAll(path, "/", "."))
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names)
}
