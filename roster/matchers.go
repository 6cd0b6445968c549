package roster

import (
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
)

// Matcher returns a test for the hosts that target selects. It is safe for concurrent use.
func (c *Config) Matcher(target string) (func(*Host) bool, error) {
	t, err := parseTarget(target, c.groupNames())
	return func(h *Host) bool { return t.Match(subject{Host: h}) }, err
}

// MatchAll is Matcher for many targets at once, and is far quicker than trying each.
// The function returns the positions of the targets that select a host, in ascending order.
func (c *Config) MatchAll(targets []Setting[string]) (func(*Host) []int, error) {
	d, err := c.NewDecider(targets, nil)
	return func(h *Host) []int {
		selecting, _ := d.Decide(h, nil)
		return selecting
	}, err
}

// A Decider matches hosts against targets that may also test facts which only a login
// can tell, such as the operating system. It is safe for concurrent use.
type Decider struct {
	hostFacts []string
	// Most targets need no login, and an index finds those. listedAt holds their positions.
	listed   *target.Index
	listedAt []int
	// The others are tried one by one, with the groups in them that need a login too.
	late       []*target.Target
	lateAt     []int
	lateGroups map[string]*target.Target

	// excluded holds, for each of late, its exclusions on facts from the host.
	excluded [][]target.Term
	targets  []Setting[string]
	// grains are those that neither a cloud nor a login tells.
	grains []Setting[string]
}

// NewDecider parses targets, in which each of hostFacts may stand as a fact or as a grain.
// One of those hides a cloud's fact of its name.
func (c *Config) NewDecider(targets []Setting[string], hostFacts []string) (*Decider, error) {
	d := &Decider{hostFacts: hostFacts, targets: targets, lateGroups: map[string]*target.Target{}}
	groups := c.groupNames()
	unvisited := map[string]Setting[string]{}
	for _, g := range c.Groups {
		unvisited[g.Name] = g.Target
	}
	written := maps.Clone(unvisited)
	parsedGroup := target.LazyGroups(func(name string) string { return written[name].Value })
	var listed []*target.Target
	for i, s := range targets {
		t, err := parseTarget(s.Value, groups, hostFacts...)
		if err != nil {
			return nil, s.Origin.Errorf("%w", err)
		}
		if d.needsLogin(t, s.Origin, unvisited, parsedGroup) {
			d.late = append(d.late, t)
			d.lateAt = append(d.lateAt, i)
			d.excluded = append(d.excluded, d.hostExclusions(t, parsedGroup))
		} else {
			listed = append(listed, t)
			d.listedAt = append(d.listedAt, i)
		}
	}
	d.listed = target.NewIndex(listed)
	return d, nil
}

// needsLogin reports whether t, or a group in it, tests a fact from the host.
// It visits each group once, and notes the grains on its way.
func (d *Decider) needsLogin(t *target.Target, at Origin, unvisited map[string]Setting[string], parsedGroup target.Groups) bool {
	needs := slices.ContainsFunc(slices.Concat(t.Facts, t.Grains), d.isHostFact)
	for _, grain := range t.Grains {
		if !d.isHostFact(grain) && !isCloudGrain(grain) {
			d.grains = append(d.grains, Setting[string]{Value: grain, Origin: at})
		}
	}
	for _, name := range t.Groups {
		if s, ok := unvisited[name]; ok {
			delete(unvisited, name)
			if own := parsedGroup(name); own != nil && d.needsLogin(own, s.Origin, unvisited, parsedGroup) {
				d.lateGroups[name] = own
			}
		}
		needs = needs || d.lateGroups[name] != nil
	}
	return needs
}

func (d *Decider) hostExclusions(t *target.Target, parsedGroup target.Groups) (terms []target.Term) {
	for _, x := range t.Exclusions(parsedGroup) {
		if name, _ := x.Fact(); d.isHostFact(name) && !x.Optional {
			terms = append(terms, x.Terms()...)
		}
	}
	return terms
}

// CheckExclusions returns an error if a target selects a host only because an exclusion on one of its own facts
// looks mistyped, as "not G@os:Ubunut" does on Ubuntu. isReal reports whether a value is known to be spelled right.
func (d *Decider) CheckExclusions(h *Host, read map[string][]string, isReal func(fact, value string) bool) error {
	s := askedSubject{subject{Host: h}, d, read, nil}
	vocabulary := target.NewVocabulary([]target.Subject{s})
	for i, terms := range d.excluded {
		if len(terms) == 0 || d.late[i].Decide(s, s.lateGroup) != target.Always {
			continue
		}
		for _, term := range terms {
			if term.Match(s) || isReal(term.Fact()) {
				continue
			}
			if corrections := vocabulary.Corrections(term); len(corrections) > 0 {
				return d.targets[d.lateAt[i]].Origin.Errorf("%s does not exclude this host; did you mean %s? If the spelling is right, write 'not? %[1]s'",
					term, corrections[0])
			}
		}
	}
	return nil
}

func (d *Decider) isHostFact(name string) bool { return slices.Contains(d.hostFacts, name) }

// CheckGrains returns an error if a target, or a group in it, tests a grain that nothing defines, such as kernel.
// layers are all that could set one. Such a test would match no host or, under "not", every host.
func (d *Decider) CheckGrains(layers []*Layer) error {
	for _, grain := range d.grains {
		setsIt := func(l *Layer) bool { return l.Salt.Get("minion_opts", "grains", grain.Value) != nil }
		if !slices.ContainsFunc(layers, setsIt) {
			return grain.Origin.Errorf("%w", undefinedGrain([][]string{{grain.Value}}))
		}
	}
	return nil
}

// Decide returns the positions of the targets that select a host, and of those that cannot be decided
// without its facts, both in ascending order. Read holds those facts, and is nil if the host has not been asked.
// The facts in unknown count as not read yet.
func (d *Decider) Decide(h *Host, read map[string][]string, unknown ...string) (selecting, undecided []int) {
	for _, i := range d.listed.Matching(subject{Host: h}) {
		selecting = append(selecting, d.listedAt[i])
	}
	s := askedSubject{subject{Host: h}, d, read, unknown}
	for i, t := range d.late {
		switch t.Decide(s, s.lateGroup) {
		case target.Always:
			selecting = append(selecting, d.lateAt[i])
		case target.Maybe:
			undecided = append(undecided, d.lateAt[i])
		}
	}
	slices.Sort(selecting)
	return selecting, undecided
}

// An askedSubject is a host with the facts that were read from it, or are yet to be.
// The grains of its Salt entry outrank them, as in Salt.
type askedSubject struct {
	subject
	*Decider
	read    map[string][]string
	unknown []string
}

func (s askedSubject) Fact(name string) []string {
	if s.isHostFact(name) {
		return s.read[name]
	}
	return s.Host.Fact(name)
}

func (s askedSubject) Grain(path []string) []string {
	if s.isHostGrain(path) {
		return s.read[path[0]]
	}
	return s.subject.Grain(path)
}

func (s askedSubject) isHostGrain(path []string) bool {
	return len(path) == 1 && s.isHostFact(path[0]) && s.saltGrain(path) == nil
}

func (s askedSubject) FactPending(name string) bool {
	return s.isHostFact(name) && (s.read == nil || slices.Contains(s.unknown, name))
}

func (s askedSubject) GrainPending(path []string) bool {
	return s.isHostGrain(path) && s.FactPending(path[0])
}

// lateGroup returns the target of a group that needs a login, unless a keyed group of that name has the host anyway.
func (s askedSubject) lateGroup(name string) *target.Target {
	if slices.ContainsFunc(s.Keyed, func(m Membership) bool { return m.Group == name || m.Parent == name }) {
		return nil
	}
	return s.lateGroups[name]
}
