package roster

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/cloudroster/roster/internal/base/pattern"
	"github.com/cloudroster/roster/internal/base/target"
)

// A KeyedGroup makes a group for each value of some facts.
// In the names that result, each character but a letter, a digit or '_' becomes '_', as does a leading digit.
type KeyedGroup struct {
	// Name is a pattern, such as "role_{tag.Role}". A host that lacks one of its facts joins no group.
	// With {key} and {value}, there is a group for each of the host's tags.
	Name string
	// IfEmpty is the pattern for a value that is empty. With none, such a value makes no group.
	IfEmpty string
	// Parent, if set, is the pattern of a group that holds the ones made.
	Parent string
	// Split, if set, cuts the value into several. Name must then have just one fact.
	Split string
	// Match, if set, is a target for the hosts that take part.
	Match  *Setting[string]
	Origin Origin
}

// A Membership is a host's place in a keyed group. Parent may be "".
type Membership struct{ Group, Parent string }

// A keyedRule is a KeyedGroup with its patterns parsed.
type keyedRule struct {
	KeyedGroup
	name, ifEmpty, parent pattern.Pattern
	// facts are those of the name, other than a tag's key and value.
	facts   []string
	eachTag bool
}

func isTagPart(fact string) bool { return fact == "key" || fact == "value" }

func (r *rules) compileKeyedGroups() error {
	for _, g := range r.KeyedGroups {
		rule, err := g.compile()
		if err != nil {
			return g.Origin.Errorf("keyed group %.80q: %w", g.Name, err)
		}
		if err := r.addEarlyTarget("match", g.Match); err != nil {
			return err
		}
		r.keyed = append(r.keyed, rule)
	}
	return nil
}

func (g KeyedGroup) compile() (keyedRule, error) {
	name, nameErr := pattern.Parse(g.Name)
	ifEmpty, emptyErr := pattern.Parse(g.IfEmpty)
	parent, parentErr := pattern.Parse(g.Parent)
	rule := keyedRule{g, name, ifEmpty, parent, slices.DeleteFunc(name.Facts(), isTagPart), slices.ContainsFunc(name.Facts(), isTagPart)}
	err := cmp.Or(nameErr, emptyErr, parentErr)
	for _, fact := range slices.Concat(name, ifEmpty, parent).Facts() {
		if !rule.eachTag || !isTagPart(fact) {
			err = cmp.Or(err, checkFact(fact))
		}
	}
	switch {
	case err != nil:
		return rule, err
	case len(name) == 0:
		return rule, errors.New("it needs a name, such as role_{tag.Role}")
	case g.Split != "" && (len(rule.facts) != 1 || rule.eachTag):
		return rule, errors.New("with split, the name must have exactly one fact")
	}
	return rule, nil
}

// A binding holds one value for each fact in a keyed group's name.
type binding map[string]string

// bindings returns every combination of h's values.
func (k keyedRule) bindings(h *Host) []binding {
	all := []binding{{}}
	if k.eachTag {
		all = nil
		for _, fact := range (subject{Host: h}).FactNames() {
			if key, isTag := strings.CutPrefix(fact, "tag."); isTag {
				all = append(all, binding{"key": key, "value": h.Instance.Tags[key]})
			}
		}
	}
	for _, fact := range k.facts {
		var longer []binding
		for _, value := range k.values(h, fact) {
			for _, b := range all {
				b = maps.Clone(b)
				b[fact], longer = value, append(longer, b)
			}
		}
		all = longer
	}
	return all
}

func (k keyedRule) values(h *Host, fact string) (values []string) {
	if k.Split == "" {
		return h.Fact(fact)
	}
	for _, value := range h.Fact(fact) {
		values = append(values, strings.Split(value, k.Split)...)
	}
	return values
}

func (k keyedRule) membership(h *Host, b binding) Membership {
	values := func(fact string) []string {
		if value, bound := b[fact]; bound {
			return []string{value}
		}
		return h.Fact(fact)
	}
	name := k.name
	if slices.ContainsFunc(name, func(part pattern.Part) bool { return part.Fact != "" && b[part.Fact] == "" }) {
		name = k.ifEmpty
	}
	group, _ := name.Fill(values)
	parent, _ := k.parent.Fill(values)
	return Membership{KeyedName(group), KeyedName(parent)}
}

func (r *rules) joinKeyedGroups(h *Host) {
	for _, k := range r.keyed {
		if k.Match != nil && !r.matches(k.Match.Value, h) {
			continue
		}
		for _, b := range k.bindings(h) {
			m := k.membership(h, b)
			if m.Group == "" {
				continue
			}
			h.Groups = append(h.Groups, m.Group)
			h.Keyed = append(h.Keyed, m)
			if m.Parent != "" {
				h.alsoIn = append(h.alsoIn, m.Parent)
			}
		}
	}
	slices.SortFunc(h.Keyed, func(a, b Membership) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Parent, b.Parent))
	})
}

// KeyedName spells a keyed group's name, just as Ansible's inventory plugins do.
func KeyedName(s string) string {
	name := []rune(s)
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) || i == 0 && unicode.IsDigit(r) {
			name[i] = '_'
		}
	}
	return string(name)
}

// A nameStart is what is known of a keyed group's name without the fleet.
type nameStart struct {
	text  string
	whole bool
}

func (g KeyedGroup) nameStarts() (starts []nameStart) {
	for _, text := range []string{g.Name, g.IfEmpty, g.Parent} {
		if start, _, more := strings.Cut(text, "{"); text != "" {
			starts = append(starts, nameStart{KeyedName(start), !more})
		}
	}
	return starts
}

// MayMake reports whether some fleet could make g give a group of that name.
func (g KeyedGroup) MayMake(name string) bool {
	return groupSet{keyed: g.nameStarts()}.mayBeKeyed(name)
}

func (s nameStart) fits(name string) bool {
	if target.IsRunGroup(name) {
		return false
	}
	return name == s.text || !s.whole && strings.HasPrefix(name, s.text) && name == KeyedName(name)
}

func (s nameStart) String() string {
	if s.whole {
		return s.text
	}
	return s.text + "*"
}
