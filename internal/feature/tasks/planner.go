package tasks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/feature/params"
)

// A planner renders steps for one host, and appends the resulting actions to a plan.
type planner struct {
	library *Library
	plan    *Plan
	facts   params.Facts
	// data is what the host's templates see.
	data map[string]any
	// dataWithOtherSecrets is data with the value of every secret changed. It is nil if there are no secrets.
	dataWithOtherSecrets map[string]any
}

func newPlanner(l *Library, plan *Plan, facts params.Facts) *planner {
	p := &planner{library: l, plan: plan, facts: facts, data: templateData(facts, plan.Vars)}
	if changed, hasSecrets := plan.Vars.WithSecretsChanged(); hasSecrets {
		p.dataWithOtherSecrets = templateData(facts, changed)
	}
	return p
}

func templateData(facts params.Facts, vars *tree.Node) map[string]any {
	data := map[string]any{"name": facts.Host.Name, "facts": facts.Map(), "vars": map[string]any{}}
	if vars != nil {
		data["vars"] = vars.Value()
	}
	return data
}

func (p *planner) addStep(ref Ref, s *step) (err error) {
	a := Action{Task: ref, Path: s.file, step: s, newMode: publicMode}
	switch {
	case s.run != "":
		a.command, err = p.renderCommand(s, "run", s.run)
		if err == nil {
			a.unless, err = p.renderCommand(s, "unless", s.unless)
		}
	case s.content != nil:
		a.content = []byte(*s.content)
		if s.template {
			err = p.renderContent(&a, inlineCacheKey("content", *s.content), "content")
		}
	case s.data != "":
		a.content, err = p.encodeVar(s)
		if _, hasSecrets := params.Var(p.plan.Vars, s.data).WithSecretsChanged(); hasSecrets {
			a.newMode = privateMode
		}
	case s.source != "":
		return p.addSourceFiles(a)
	}
	p.plan.Actions = append(p.plan.Actions, &a)
	return err
}

// addSourceFiles adds a copy of base for each file in its step's source.
func (p *planner) addSourceFiles(base Action) error {
	files, err := p.library.parameters.Files(base.step.source, p.facts, p.plan.Vars)
	if err != nil {
		return err
	}
	for _, file := range files {
		source, err := p.library.readSource(file.Path, base.step.template)
		if err != nil {
			return err
		}
		a := base
		a.Path = path.Join(base.Path, file.Relative)
		a.Tried = file.Tried
		a.content = source.content
		a.newMode &= source.mode | privateMode // group and others get no more access than they have to the source
		if a.step.template {
			if err := p.renderContent(&a, file.Path, file.Path); err != nil {
				return err
			}
		}
		p.plan.Actions = append(p.plan.Actions, &a)
	}
	return nil
}

// renderContent renders a.content as a template, and replaces it with the result. A new file is made private
// if changing the secrets changes the result. This detects a secret however the template encodes it.
func (p *planner) renderContent(a *Action, cacheKey, name string) error {
	r, err := p.library.rendererFor(cacheKey, name, string(a.content))
	if err != nil {
		return err
	}
	a.content, err = r.render(p.data)
	if err != nil || p.dataWithOtherSecrets == nil {
		return err
	}
	if other, _ := r.render(p.dataWithOtherSecrets); !bytes.Equal(other, a.content) {
		a.newMode = privateMode
	}
	return nil
}

// renderCommand returns the command under a step's key "run" or "unless", rendered if the step is a template.
func (p *planner) renderCommand(s *step, key, command string) (string, error) {
	if !s.template {
		return command, nil
	}
	r, err := p.library.rendererFor(inlineCacheKey(key, command), key, command)
	if err != nil {
		return "", err
	}
	out, err := r.render(p.data)
	return string(out), err
}

// encodeVar encodes the var that a step names under "data". It writes JSON for a .json file, and otherwise YAML.
func (p *planner) encodeVar(s *step) ([]byte, error) {
	d := params.Var(p.plan.Vars, s.data)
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

// A sourceFile is a file in the config's folder "files".
type sourceFile struct {
	content []byte
	mode    fs.FileMode
}

// readSource reads a file once for all hosts. A template is decoded as text, and any other file is kept byte for byte.
func (l *Library) readSource(file string, isTemplate bool) (sourceFile, error) {
	return l.sources.Get(fmt.Sprint(isTemplate, file), func() (sourceFile, error) {
		info, err := os.Stat(file)
		if err != nil {
			return sourceFile{}, err
		}
		if !info.Mode().IsRegular() || info.Size() > yamlfile.MaxRosterSize {
			return sourceFile{}, fmt.Errorf("%s is not a regular file, or is past the limit of 128 MiB; "+
				"copy it with put", file)
		}
		read := os.ReadFile
		if isTemplate {
			read = yamlfile.ReadFile
		}
		content, err := read(file)
		return sourceFile{content: content, mode: info.Mode().Perm()}, err
	})
}

// rendererFor parses a template once for all hosts. name identifies the template in error messages.
func (l *Library) rendererFor(cacheKey, name, source string) (*renderer, error) {
	return l.templates.Get(cacheKey, func() (*renderer, error) { return newRenderer(name, source) })
}

// inlineCacheKey returns the cache key for a template that is written in a step, under the given key.
// The NUL keeps it apart from the cache key of a source file, which is the file's path.
func inlineCacheKey(key, source string) string { return key + "\x00" + source }
