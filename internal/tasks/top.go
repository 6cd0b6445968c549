package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A top is the entries of top.yaml.
type top struct {
	tasks [][]Ref
	// matching returns the positions in tasks of the entries that select a host.
	matching func(*roster.Host) []int
}

func (t top) tasksOf(h *roster.Host) (refs []Ref) {
	if t.matching == nil {
		return nil
	}
	for _, i := range t.matching(h) {
		refs = append(refs, t.tasks[i]...)
	}
	return refs
}

// saltMatchers turn a top file's "- match: KIND" into a prefix of the target language.
var saltMatchers = map[string]string{"pcre": "E@", "list": "L@", "grain": "G@", "grain_pcre": "P@", "ipcidr": "S@", "nodegroup": "N@"}

func (l *Library) readTop(c *roster.Config) error {
	path, err := l.folders.FindYAML(l.dir, "top")
	if path == "" {
		return err
	}
	root, err := yamlfile.Load(path)
	dec := yamlfile.Decoder{Err: err}
	var targets []roster.Setting[string]
	for _, env := range dec.Map(root) {
		for _, d := range dec.Map(env) {
			expression, refs := decodeTopEntry(&dec, env.Key, d)
			targets = append(targets, roster.Setting[string]{Value: expression, Origin: d.Origin})
			l.top.tasks = append(l.top.tasks, refs)
		}
	}
	l.top.matching, err = c.MatchAll(targets)
	return cmp.Or(dec.Err, err)
}

func decodeTopEntry(dec *yamlfile.Decoder, env string, d *roster.Data) (expression string, refs []Ref) {
	expression = d.Key
	for _, item := range yamlfile.OneOrMore(d) {
		match := item.Get("match")
		if match == nil {
			refs = append(refs, Ref{env, dec.String(item), item.Origin})
			continue
		}
		kind := dec.Choice(match, "compound", "glob", "pcre", "list", "grain", "grain_pcre", "ipcidr", "nodegroup")
		if prefix := saltMatchers[kind]; prefix != "" {
			expression = prefix + target.Quote(d.Key)
		}
	}
	return expression, refs
}

// Assigned returns a host's tasks, in the order to apply them.
func (l *Library) Assigned(ctx context.Context, h *roster.Host) ([]Ref, error) {
	answer, err := l.classify(ctx, h)
	if err != nil {
		return nil, err
	}
	var top []Ref
	if l.mode != "only" {
		top = l.top.tasksOf(h)
	}
	top = slices.DeleteFunc(top, func(r Ref) bool { return answer.env != "" && r.Env != answer.env })
	if l.mode == "first" {
		return unique(slices.Concat(answer.tasks, top)), nil
	}
	return unique(slices.Concat(top, answer.tasks)), nil
}

// choose returns the named tasks, assigned or not, or all that are assigned if
// there are no names. A name with no ENV/ is taken from where it is assigned, else from base.
func choose(assigned []Ref, names []string) []Ref {
	if len(names) == 0 {
		return assigned
	}
	var chosen []Ref
	for _, name := range names {
		ref := Ref{Env: defaultEnv, Name: name}
		if env, rest, ok := strings.Cut(name, "/"); ok {
			ref = Ref{Env: env, Name: rest}
		} else if i := slices.IndexFunc(assigned, func(r Ref) bool { return r.Name == name }); i >= 0 {
			ref = assigned[i]
		}
		chosen = append(chosen, ref)
	}
	return unique(chosen)
}

func unique(refs []Ref) []Ref {
	seen := map[string]bool{}
	return slices.DeleteFunc(refs, func(r Ref) bool {
		repeated := seen[r.String()]
		seen[r.String()] = true
		return repeated
	})
}
