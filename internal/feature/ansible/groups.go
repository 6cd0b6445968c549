package ansible

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/pattern"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func (f *file) conditionalGroups() {
	for _, d := range f.entries(f.option("groups"), tree.Map) {
		expression := d.Text
		if d.Kind == tree.Bool {
			expression = strconv.FormatBool(d.True())
		}
		f.evaluate(d, expression, func(r result) { f.conditionalGroup(d, r) })
	}
}

func (f *file) conditionalGroup(d *tree.Node, r result) {
	members := never
	for _, o := range r {
		if o.kind != boolean && !o.broken() {
			giveUp("it does not always give true or false, and Ansible's versions differ on what that means; compare it with something")
		}
		if o.truth {
			members = o.when.and(f.scope)
		}
	}
	if members.isAlways() {
		members = f.ownHosts()
	}
	switch name := roster.KeyedName(d.Key); {
	case len(members) == 0:
		f.noteAt(d, "no running instance can be in the group %s", name)
	case name == "all":
	case name == "" || name == "ungrouped":
		giveUp("that name is Ansible's own")
	case target.IsRunGroup(name) || nonWord.MatchString(name): // only a keyed group can have such a name
		f.keyed = append(f.keyed, keyedEntry{name: name, match: members.mustTarget()}.node())
	default:
		f.addGroup(name, members.mustTarget())
	}
}

// A keyedEntry is one of the config's keyed_groups.
type keyedEntry struct{ name, split, ifEmpty, parent, match string }

func (e keyedEntry) node() *yaml.Node {
	s := newSection()
	for _, pair := range [][2]string{{"name", e.name}, {"split", e.split}, {"if_empty", e.ifEmpty}, {"parent", e.parent}, {"match", e.match}} {
		if pair[1] != "" {
			s.put(pair[0], yamlfile.Node(pair[1]))
		}
	}
	return s.node
}

// A keyedSource is one of the plugin's keyed_groups.
type keyedSource struct {
	// start is the prefix with any separator after it.
	start, separator string
	// byDefault is nil with no default_value.
	byDefault *string
	trailing  bool
}

var keyedKeys = []string{"key", "prefix", "separator", "parent_group", "default_value", "trailing_separator"}

func (f *file) keyedGroups() {
	leading := f.isOn(f.option("leading_separator"), true)
	for _, d := range f.entries(f.option("keyed_groups"), tree.List) {
		if d.Get("key") == nil {
			f.gap(d, "a keyed group needs a key")
			continue
		}
		for _, item := range d.Items {
			if !slices.Contains(keyedKeys, item.Key) {
				f.unknown(item, keyedKeys)
			}
		}
		f.evaluate(d, d.Get("key").Text, func(keys result) {
			parents := f.names.template(textOf(d.Get("parent_group"), ""), f.notesAt(d))
			f.keyed = append(f.keyed, f.keyedSource(d, leading).entries(keys, parents, f.scope)...)
		})
	}
}

func textOf(d *tree.Node, byDefault string) string {
	switch {
	case d == nil:
		return byDefault
	case d.Kind == tree.Null || d.Kind == tree.Map || d.Kind == tree.List:
		giveUp("%s must be text; write '' for none", d.Key)
	}
	return d.Text
}

// noBraces keeps text from opening a hole. A group's name would get the same '_' anyway.
var noBraces = strings.NewReplacer("{", "_", "}", "_").Replace

func (f *file) keyedSource(d *tree.Node, leading bool) keyedSource {
	k := keyedSource{
		start: noBraces(textOf(d.Get("prefix"), "")), separator: noBraces(textOf(d.Get("separator"), "_")), trailing: f.isOn(d.Get("trailing_separator"), true),
	}
	if k.start != "" || leading {
		k.start += k.separator
	}
	if d.Get("default_value") != nil {
		k.byDefault = new(noBraces(textOf(d.Get("default_value"), "")))
	}
	if k.byDefault != nil && d.Get("trailing_separator") != nil {
		giveUp("Ansible refuses default_value together with trailing_separator")
	}
	return k
}

func (k keyedSource) entries(keys, parents result, scope condition) (nodes []*yaml.Node) {
	for _, key := range keys {
		for _, parent := range parents {
			when := key.when.and(parent.when).and(scope)
			if key.broken() || parent.broken() || len(when) == 0 {
				continue
			}
			if parent.kind != text {
				giveUp("parent_group does not give text")
			}
			for _, e := range k.entriesFor(key.value) {
				if name := spelled(parent.text); name != "all" { // which is every group's parent anyway
					e.parent = name
				}
				if !when.coversAll(key.makesGroups()) {
					e.match = when.mustTarget()
				}
				nodes = append(nodes, e.node())
			}
		}
	}
	return nodes
}

// makesGroups is where a keyed group of v would make any group at all, with no match to limit it.
func (v value) makesGroups() condition {
	if v.kind == tagMap || v.kind == tagKeys {
		return is(anyTag, "*")
	}
	return v.filled()
}

func (k keyedSource) entriesFor(v value) (entries []keyedEntry) {
	orDefault := func(otherwise string) string { return *cmp.Or(k.byDefault, &otherwise) }
	s, isFixed := v.literal()
	switch {
	case v.kind == null, v.kind == text && isFixed && s == "":
		if k.byDefault != nil {
			return []keyedEntry{{name: k.start + *k.byDefault}}
		}
	case v.kind == text:
		return []keyedEntry{k.textEntry(v.text)}
	case v.kind == fixedList:
		for _, item := range v.items {
			entries = append(entries, keyedEntry{name: k.start + cmp.Or(noBraces(item), orDefault(""))})
		}
	case v.kind == factList && v.split == "":
		return []keyedEntry{{name: k.start + spelled(v.text)}}
	case v.kind == factList:
		return []keyedEntry{{name: k.start + spelled(v.text), split: v.split, ifEmpty: k.start + orDefault("")}}
	case v.kind == tagKeys:
		return []keyedEntry{{name: k.start + "{key}"}}
	case v.kind == tagMap && k.trailing:
		return []keyedEntry{{name: k.start + "{key}" + k.separator + "{value}", ifEmpty: k.start + "{key}" + k.separator + orDefault("")}}
	case v.kind == tagMap:
		return []keyedEntry{{name: k.start + "{key}" + k.separator + "{value}", ifEmpty: k.start + "{key}"}}
	default:
		giveUp("its key gives neither text nor a list nor the tags")
	}
	return slices.DeleteFunc(entries, func(e keyedEntry) bool { return e.name == "" })
}

func (k keyedSource) textEntry(p pattern.Pattern) keyedEntry {
	e := keyedEntry{name: k.start + spelled(p)}
	switch mayBeEmpty := slices.ContainsFunc(p.Facts(), func(fact string) bool { return strings.HasPrefix(fact, "tag.") }); {
	case mayBeEmpty && len(p) > 1: // one empty part does not make the whole key empty
		e.ifEmpty = e.name
	case mayBeEmpty && k.byDefault != nil:
		e.ifEmpty = k.start + *k.byDefault
	}
	return e
}
