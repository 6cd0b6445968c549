package tasks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/roster"
)

// A TopEntry is one target of the top file, and its tasks.
type TopEntry struct {
	Env string
	// Target is as it was written.
	Target string
	Tasks  []Ref
	Origin roster.Origin
}

// needsFacts says why the entry is undecided.
func (e *TopEntry) needsFacts() string {
	return fmt.Sprintf("%s: %q needs facts from the host", e.Origin, e.Target)
}

// saltMatchers turn a top file's "- match: KIND" into a prefix of the target language.
var saltMatchers = map[string]string{"pcre": "E@", "list": "L@", "grain": "G@", "grain_pcre": "P@", "ipcidr": "S@", "nodegroup": "N@"}

// lacksMatch matches a grain or a subnet whose "- match: KIND" has been left out.
var lacksMatch = regexp.MustCompile(`^([a-z_]+:[^:\s]+|[\d.]+/\d+)$`)

func (l *Library) readTop(c *config.Config) error {
	var root *tree.Node
	path, err := l.folders.FindOne(l.dir, "top", ".yaml", ".yml")
	if path != "" {
		l.hasTop = true
		root, err = yamlfile.Load(path)
	}
	dec := yamlfile.Decoder{Err: err}
	var targets []roster.Setting[string]
	for _, env := range dec.Map(root) {
		for _, d := range dec.Map(env) {
			entry, expression := decodeTopEntry(&dec, env.Key, d)
			if lacksMatch.MatchString(expression) {
				dec.Fail(d, "%q would be read as a host's name; for a grain write G@ before it, and for a subnet S@", expression)
			}
			l.top = append(l.top, entry)
			targets = append(targets, roster.Setting[string]{Value: expression, Origin: d.Origin})
		}
	}
	l.decider, err = c.NewDecider(targets, l.HostFacts())
	if err := cmp.Or(dec.Err, err); err != nil {
		return err
	}
	for _, t := range targets {
		l.topRules = append(l.topRules, roster.Rule{Target: t, HostFacts: l.HostFacts()})
	}
	l.tagRule = params.TagRule(c)
	return l.decider.CheckGrains(c.Layers())
}

// Rules returns those that decide which tasks, values and files a host gets. See [fleet.Query].
// If the tasks are named, the top file does not choose them.
func (l *Library) Rules(named []string) []roster.Rule {
	if len(named) > 0 {
		return []roster.Rule{l.tagRule}
	}
	return append(slices.Clone(l.topRules), l.tagRule)
}

func decodeTopEntry(dec *yamlfile.Decoder, env string, d *tree.Node) (entry *TopEntry, expression string) {
	entry = &TopEntry{Env: env, Target: d.Key, Origin: d.Origin}
	expression = d.Key
	for _, item := range yamlfile.OneOrMore(d) {
		match := item.Get("match")
		if strings.HasPrefix(item.Text, "match:") { // as a task, it would leave the target to be read in another way
			dec.Fail(item, "match: needs a plain space after it, and no quotes around it")
		}
		if match == nil {
			entry.Tasks = append(entry.Tasks, Ref{env, dec.String(item), item.Origin})
			continue
		}
		kind := dec.Choice(match, "compound", "glob", "pcre", "list", "grain", "grain_pcre", "ipcidr", "nodegroup")
		if prefix := saltMatchers[kind]; prefix != "" {
			expression = prefix + target.Quote(d.Key)
		}
	}
	return entry, expression
}

// topTasks returns the tasks of every entry, whichever hosts it is for.
func (l *Library) topTasks() (refs []Ref) {
	for _, entry := range l.top {
		refs = append(refs, entry.Tasks...)
	}
	return refs
}
