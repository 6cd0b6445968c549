// Package tasks assigns tasks to hosts and applies them.
//
// [Library.Assigned] asks the top file and the classifier. [Library.Plan]
// renders all of a host's steps, so that a mistake changes nothing. [Library.Apply]
// carries them out over one connection.
package tasks

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/params"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A Library is the tasks, tops and parameters of a config folder. It is safe for concurrent use.
type Library struct {
	*params.Store
	dir       string
	inventory string // names the records
	top       top
	classifier

	folders   params.Folders
	tasks     params.Cache[[]*step]
	sources   params.Cache[[]byte]
	templates params.Cache[*renderer]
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
		return nil, fmt.Errorf("tasks live in the config folder, and there is none; name it with --config")
	}
	store, err := params.New(c)
	if err != nil {
		return nil, err
	}
	l := &Library{Store: store, dir: c.Dir, inventory: c.Name}
	l.classifier, err = decodeClassifier(c.Tops)
	if err != nil {
		return nil, err
	}
	return l, l.readTop(&c.Config)
}

// A step is one item of a task's file, as written.
type step struct {
	origin   roster.Origin
	template bool

	file, source, data     string
	mode                   *fs.FileMode
	owner, group, validate string

	run, unless string
	whenChanged []string
	// watchID identifies a when_changed step by its place among those of its task
	// that watch the same files, so it survives a correction of the command.
	watchID string
}

// load finds a task among the files that exist. As in Salt, a.b is also tasks/ENV/a/b.yaml.
func (l *Library) load(ref Ref) ([]*step, error) {
	for _, names := range [][]string{{ref.Name}, strings.Split(ref.Name, ".")} {
		last := len(names) - 1
		dir, _, err := l.folders.Find(filepath.Join(l.dir, "tasks"), append([]string{ref.Env}, names[:last]...)...)
		path := ""
		if dir != "" {
			path, err = l.folders.FindYAML(dir, names[last])
		}
		if err != nil {
			return nil, err
		}
		if path != "" {
			return l.tasks.Get(path, func() ([]*step, error) { return readTask(path) })
		}
	}
	return nil, ref.Origin.Errorf("there is no task %q in the environment %q", ref.Name, ref.Env)
}

func readTask(path string) ([]*step, error) {
	root, err := yamlfile.Load(path)
	dec := &yamlfile.Decoder{Err: err}
	var steps []*step
	watchers := map[string]int{}
	for _, d := range dec.List(root) {
		s := &step{origin: d.Origin, template: dec.Bool(d.Get("template"))}
		switch isFile, isRun := d.Get("file") != nil, d.Get("run") != nil; {
		case isFile == isRun:
			dec.Fail(d, "a step needs one of file and run")
		case isFile:
			s.decodeFile(dec, d)
		default:
			dec.Keys(d, "run", "unless", "when_changed", "template")
			s.run, s.unless = dec.String(d.Get("run")), dec.String(d.Get("unless"))
			s.whenChanged = yamlfile.Each(d.Get("when_changed"), func(d *roster.Data) string { return remotePath(dec, d) })
			if s.run == "" || d.Get("when_changed") != nil && len(s.whenChanged) == 0 {
				dec.Fail(d, "run and when_changed cannot be empty")
			}
			if watched := strings.Join(s.whenChanged, " "); watched != "" {
				watchers[watched]++
				s.watchID = fmt.Sprintf("%s #%d", watched, watchers[watched])
			}
		}
		steps = append(steps, s)
	}
	return steps, dec.Err
}

func (s *step) decodeFile(dec *yamlfile.Decoder, d *roster.Data) {
	dec.Keys(d, "file", "source", "data", "template", "mode", "owner", "group", "validate")
	s.file, s.source, s.data = remotePath(dec, d.Get("file")), dec.String(d.Get("source")), dec.String(d.Get("data"))
	s.owner, s.group, s.validate = dec.User(d.Get("owner")), dec.User(d.Get("group")), dec.String(d.Get("validate"))
	switch {
	case (s.source == "") == (s.data == ""):
		dec.Fail(d, "a file step needs one of source and data")
	case s.source != "" && !filepath.IsLocal(s.source):
		dec.Fail(d.Get("source"), "source must be a path inside files/default")
	case s.data != "" && s.template:
		dec.Fail(d.Get("template"), "data is written as it is, and cannot be a template")
	case s.validate != "" && !strings.Contains(s.validate, "%s"):
		dec.Fail(d.Get("validate"), "validate needs %%s where the new file's path goes")
	}
	if mode := d.Get("mode"); mode != nil {
		var err error
		s.mode, err = units.FileMode(dec.String(mode))
		if err != nil {
			dec.Fail(mode, "%w", err)
		}
	}
}

func remotePath(dec *yamlfile.Decoder, d *roster.Data) string {
	path := dec.Line(d)
	if rest, home := strings.CutPrefix(path, "~/"); home {
		return "~" + filepath.Clean("/"+rest)
	}
	if !filepath.IsAbs(path) {
		dec.Want(d, "an absolute path, or start with ~/")
	}
	return filepath.Clean(path)
}
