package tasks

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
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
	var root *roster.Data
	path, err := l.folders.FindYAML(l.dir, "top")
	if path != "" {
		root, err = yamlfile.Load(path)
	}
	dec := yamlfile.Decoder{Err: err}
	var targets []roster.Setting[string]
	for _, env := range dec.Map(root) {
		for _, d := range dec.Map(env) {
			entry, expression := decodeTopEntry(&dec, env.Key, d)
			if lacksMatch.MatchString(expression) {
				c.Warn(fmt.Sprintf("%s: %q is read as a host's name; for a grain write G@ before it, and for a subnet S@", d.Origin, expression))
			}
			l.top, targets = append(l.top, entry), append(targets, roster.Setting[string]{Value: expression, Origin: d.Origin})
		}
	}
	l.decider, err = c.NewDecider(targets, l.HostFacts())
	if err := cmp.Or(dec.Err, err); err != nil {
		return err
	}
	warnOfUnsetGrains(c, l.decider.OtherGrains())
	return nil
}

func decodeTopEntry(dec *yamlfile.Decoder, env string, d *roster.Data) (entry *TopEntry, expression string) {
	entry, expression = &TopEntry{Env: env, Target: d.Key, Origin: d.Origin}, d.Key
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

// warnOfUnsetGrains warns of each grain that the top file tests and that neither roster nor the config provides,
// such as kernel. A target that tests one would silently match no host or, under "not", all.
func warnOfUnsetGrains(c *config.Config, tested []roster.Setting[string]) {
	if len(tested) == 0 {
		return
	}
	set := map[string]bool{}
	for _, layer := range c.Layers() {
		if grains := layer.Salt.Get("minion_opts", "grains"); grains != nil {
			for _, grain := range grains.Items {
				set[grain.Key] = true
			}
		}
	}
	for _, grain := range slices.Compact(slices.Clone(tested)) {
		if !set[grain.Value] {
			c.Warn(fmt.Sprintf("%s: no host has the grain %s; to read it from the hosts, give it a command under facts in the config", grain.Origin, grain.Value))
		}
	}
}

// topTasks returns the tasks of every entry, whichever hosts it is for.
func (l *Library) topTasks() (refs []Ref) {
	for _, entry := range l.top {
		refs = append(refs, entry.Tasks...)
	}
	return refs
}

// Doubts returns a message for each "not" or "!=" in the top file whose name or fact no host has. If that is mistyped, the entry
// selects the very hosts that it was to spare. The rest of the fleet is listed only if the hosts at hand leave a doubt.
func (l *Library) Doubts(ctx context.Context, f *fleet.Fleet, atHand []*roster.Host) []string {
	doubts := l.decider.Doubts(atHand)
	if len(doubts) == 0 {
		return nil
	}
	all, err := f.List(ctx, fleet.Query{Target: "*", Quiet: true})
	if err != nil {
		return doubts
	}
	return l.decider.Doubts(slices.Concat(all.Hosts, all.Stopped))
}
