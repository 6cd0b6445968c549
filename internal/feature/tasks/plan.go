package tasks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/feature/params"
)

// A Plan is all that an apply would do on one host.
type Plan struct {
	Vars    *tree.Node
	Actions []*Action
}

// An Action is a step, rendered for one host. A source that is a folder gives one for each file.
type Action struct {
	Task Ref
	// Path is the remote file, or "" for a command.
	Path string
	// Tried lists the sources looked at. The last is the one used.
	Tried []string

	step            *step
	content         []byte
	command, unless string
	// newMode is that of a file that does not exist yet, unless the step gives one.
	newMode fs.FileMode
}

// The modes of a new file. The second is for content that depends on a secret.
const (
	publicMode  fs.FileMode = 0o644
	privateMode fs.FileMode = 0o600
)

// String describes the action, by its step's name too if that has one.
func (a *Action) String() string {
	if a.step.name == "" {
		return a.what()
	}
	return a.step.name + " (" + a.what() + ")"
}

func (a *Action) what() string {
	switch {
	case a.step.absent:
		return "remove " + a.Path
	case a.Path != "":
		return "file " + a.Path
	}
	// As written: a rendered command may hold a secret.
	first, _, more := strings.Cut(strings.TrimSpace(a.step.run), "\n")
	if more {
		first += " ..."
	}
	return "run " + first
}

func (s *step) watches(file string) bool {
	return slices.ContainsFunc(s.whenChanged, func(watched string) bool { return isWithin(file, watched) })
}

// isWithin reports whether file is at or beneath a path.
func isWithin(file, path string) bool {
	return file == path || strings.HasPrefix(file, strings.TrimSuffix(path, "/")+"/")
}

// Plan renders the tasks for a host. Overrides, which may be nil, are the top layer of its vars.
// It touches nothing but the config folder.
func (l *Library) Plan(refs []Ref, facts params.Facts, overrides *tree.Node) (*Plan, error) {
	vars, err := l.Vars(facts)
	if err != nil {
		return nil, err
	}
	vars = tree.Merge(vars, overrides, tree.MergeRule{})
	p := planner{Library: l, Plan: &Plan{Vars: vars}, facts: facts}
	p.data = templateData(facts, vars)
	if disguised, differs := vars.WithSecretsChanged(); differs {
		p.otherSecrets = templateData(facts, disguised)
	}
	planned := map[string]bool{}
	for _, ref := range refs {
		t, err := l.load(ref)
		if err != nil {
			return nil, err
		}
		if planned[t.String()] { // two environments have found the same file
			continue
		}
		planned[t.String()] = true
		for _, s := range t.steps {
			if err := l.checkWatched(s); err != nil {
				return nil, err
			}
			if err := p.add(t.Ref, s); err != nil {
				return nil, s.origin.Errorf("%w", err)
			}
		}
	}
	return p.Plan, p.check()
}

func templateData(facts params.Facts, vars *tree.Node) map[string]any {
	data := map[string]any{"name": facts.Host.Name, "facts": facts.Map(), "vars": map[string]any{}}
	if vars != nil {
		data["vars"] = vars.Value()
	}
	return data
}

// idleWatchers returns the handlers whose files no step of the plan writes.
func (p *Plan) idleWatchers() []*Action {
	return slices.DeleteFunc(slices.Clone(p.Actions), func(a *Action) bool {
		return a.step.watchID == "" || slices.ContainsFunc(p.Actions, func(w *Action) bool { return w.Path != "" && a.step.watches(w.Path) })
	})
}

type planner struct {
	*Library
	Plan  *Plan
	facts params.Facts
	data  map[string]any
	// otherSecrets is data with every secret changed, or nil if there is none.
	otherSecrets map[string]any
}

func (p planner) add(ref Ref, s *step) (err error) {
	a := Action{Task: ref, step: s, Path: s.file, newMode: publicMode}
	switch {
	case s.run != "":
		a.command, err = p.renderKey(s, "run", s.run)
		if err == nil {
			a.unless, err = p.renderKey(s, "unless", s.unless)
		}
	case s.content != nil:
		a.content = []byte(*s.content)
		if s.template {
			err = p.renderContent(&a, "content\x00"+*s.content, "content")
		}
	case s.data != "":
		a.content, err = p.renderData(s)
		if _, isPrivate := params.Var(p.Plan.Vars, s.data).WithSecretsChanged(); isPrivate {
			a.newMode = privateMode
		}
	case s.source != "":
		return p.addFiles(a)
	}
	p.Plan.Actions = append(p.Plan.Actions, &a)
	return err
}

func (p planner) addFiles(a Action) error {
	files, err := p.Files(a.step.source, p.facts, p.Plan.Vars)
	if err != nil {
		return err
	}
	for _, file := range files {
		a := a
		a.Path = path.Join(a.Path, file.Relative)
		a.Tried = file.Tried
		source, err := p.readSource(file.Path, a.step.template)
		if err != nil {
			return err
		}
		a.content = source.content
		a.newMode &= source.mode | privateMode
		if a.step.template {
			if err := p.renderContent(&a, file.Path, file.Path); err != nil {
				return err
			}
		}
		p.Plan.Actions = append(p.Plan.Actions, &a)
	}
	return nil
}

// A sourceFile is one in the config's folder "files".
type sourceFile struct {
	content []byte
	mode    fs.FileMode
}

// readSource reads a file once for all hosts. Only a template is taken for text.
func (p planner) readSource(file string, template bool) (sourceFile, error) {
	return p.sources.Get(fmt.Sprint(template, file), func() (sourceFile, error) {
		info, err := os.Stat(file)
		if err != nil {
			return sourceFile{}, err
		}
		if !info.Mode().IsRegular() || info.Size() > yamlfile.MaxRosterSize {
			return sourceFile{}, fmt.Errorf("%s is not a regular file, or is past the limit of 128 MiB; copy it with put", file)
		}
		read := os.ReadFile
		if template {
			read = yamlfile.ReadFile
		}
		content, err := read(file)
		return sourceFile{content, info.Mode().Perm()}, err
	})
}

func (p planner) renderer(key, name, source string) (*renderer, error) {
	return p.templates.Get(key, func() (*renderer, error) { return newRenderer(name, source) })
}

// renderContent replaces an action's content, which is a template, with its result.
// The file is private if other secrets would give another result. That holds however the template encodes them.
func (p planner) renderContent(a *Action, key, name string) error {
	r, err := p.renderer(key, name, string(a.content))
	if err != nil {
		return err
	}
	a.content, err = r.render(p.data)
	if err != nil || p.otherSecrets == nil {
		return err
	}
	if other, _ := r.render(p.otherSecrets); !bytes.Equal(other, a.content) {
		a.newMode = privateMode
	}
	return nil
}

// renderKey returns the text of one of a step's keys, rendered if the step is a template.
func (p planner) renderKey(s *step, key, text string) (string, error) {
	if !s.template {
		return text, nil
	}
	r, err := p.renderer(key+"\x00"+text, key, text)
	if err != nil {
		return "", err
	}
	out, err := r.render(p.data)
	return string(out), err
}

func (p planner) renderData(s *step) ([]byte, error) {
	d := params.Var(p.Plan.Vars, s.data)
	if d == nil {
		return nil, fmt.Errorf("this host has no var %q", s.data)
	}
	if path.Ext(s.file) != ".json" {
		return yamlfile.Marshal(d.Value())
	}
	var out bytes.Buffer
	err := json.Indent(&out, []byte(d.String()+"\n"), "", "  ")
	return out.Bytes(), err
}

// check refuses a plan that would report a change on every apply: two steps that
// disagree about one file, or a step that watches a file which is written after it.
func (p planner) check() error {
	writers := map[string]*Action{}
	var watchers []*Action
	for _, a := range p.Plan.Actions {
		if a.step.watchID != "" {
			watchers = append(watchers, a)
		}
		if a.Path == "" {
			continue
		}
		switch other := writers[a.Path]; {
		case other == nil:
		case other.step.absent != a.step.absent:
			return a.step.origin.Errorf("%s is both written and removed, here and at %s", a.Path, other.step.origin)
		case !bytes.Equal(other.content, a.content):
			return a.step.origin.Errorf("%s is also written, with other content, at %s", a.Path, other.step.origin)
		case a.step.disagreesWith(other.step):
			return a.step.origin.Errorf("%s is given another mode, owner or group at %s", a.Path, other.step.origin)
		}
		writers[a.Path] = a
		for _, w := range watchers {
			if w.step.watches(a.Path) {
				return w.step.origin.Errorf("this step watches %s, which is written after it, at %s; move it down", a.Path, a.step.origin)
			}
		}
	}
	return nil
}
