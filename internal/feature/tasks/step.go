package tasks

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A step is one item of a task's file, as written.
type step struct {
	origin   roster.Origin
	name     string
	template bool

	// A file step has one of source, data, content and absent.
	file, source, data     string
	content                *string
	absent                 bool
	mode                   *fs.FileMode
	owner, group, validate string

	run, unless string
	whenChanged []string
	// watchID identifies a when_changed step by its place among those of its task
	// that watch the same files, so it survives a correction of the command.
	watchID string
}

// The keys of the two kinds of step.
var (
	FileKeys = []string{"name", "file", "source", "data", "content", "absent", "template", "mode", "owner", "group", "validate"}
	RunKeys  = []string{"name", "run", "unless", "when_changed", "template"}
)

func readTask(path string) ([]*step, error) {
	root, err := yamlfile.Load(path)
	dec := &yamlfile.Decoder{Err: err}
	var steps []*step
	watchers := map[string]int{}
	for _, d := range dec.List(root) {
		s := &step{origin: d.Origin, name: dec.Line(d.Get("name")), template: dec.Bool(d.Get("template"))}
		switch isFile, isRun := d.Get("file") != nil, d.Get("run") != nil; {
		case isFile == isRun:
			dec.Fail(d, "a step needs one of file and run")
		case isFile:
			s.decodeFile(dec, d)
		default:
			dec.Keys(d, RunKeys...)
			s.run = dec.String(d.Get("run"))
			s.unless = dec.String(d.Get("unless"))
			s.whenChanged = yamlfile.Each(d.Get("when_changed"), func(d *tree.Node) string { return remotePath(dec, d) })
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

func (s *step) decodeFile(dec *yamlfile.Decoder, d *tree.Node) {
	dec.Keys(d, FileKeys...)
	s.file = remotePath(dec, d.Get("file"))
	s.source = dec.String(d.Get("source"))
	s.data = dec.String(d.Get("data"))
	s.owner = dec.User(d.Get("owner"))
	s.group = dec.User(d.Get("group"))
	s.validate = dec.String(d.Get("validate"))
	s.absent = dec.Bool(d.Get("absent"))
	if content := d.Get("content"); content != nil {
		s.content = new(dec.Pattern(content))
	}
	given := slices.DeleteFunc([]bool{s.source != "", s.data != "", s.content != nil, s.absent}, func(set bool) bool { return !set })
	switch {
	case len(given) != 1:
		dec.Fail(d, "a file step needs one of source, data, content and absent, and only one")
	case s.absent && (s.template || s.owner+s.group+s.validate != "" || d.Get("mode") != nil):
		dec.Fail(d, "a file that is absent takes no template, mode, owner, group or validate")
	case (s.template || s.absent) && strings.Contains(s.file, "{{"), s.absent && strings.Contains(s.file, "*"):
		dec.Fail(d.Get("file"), "file is one path, and neither a template nor a glob; use a run step")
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

func remotePath(dec *yamlfile.Decoder, d *tree.Node) string {
	path := dec.Line(d)
	if rest, home := strings.CutPrefix(path, "~/"); home {
		return "~" + filepath.Clean("/"+rest)
	}
	if !filepath.IsAbs(path) {
		dec.Want(d, "an absolute path, or start with ~/")
	}
	return filepath.Clean(path)
}

// disagreesWith reports whether two steps both set a file's mode, owner or group, and differently.
func (s *step) disagreesWith(other *step) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return s.mode != nil && other.mode != nil && *s.mode != *other.mode || differ(s.owner, other.owner) || differ(s.group, other.group)
}
