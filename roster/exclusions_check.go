package roster

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// Evidence is what [Exclusions.Check] needs to know besides the inventory.
type Evidence struct {
	// Selected are the hosts that are about to be used.
	Selected []*Host
	// Partial is set if the inventory is only part of the fleet. No exclusion then has to match a host.
	Partial bool
	// Filters are the selection's groups that the config does not define, such as @failed. It is not a mistake to
	// exclude one that has no members.
	Filters Filters
}

// Check returns an error for each of the first few exclusions that are probably mistakes.
func (x *Exclusions) Check(inv *Inventory, evidence Evidence) error {
	const maxErrors = 5
	c := x.newCheck(inv, evidence)
	var errs []error
	reported := map[string]bool{}
	for _, e := range x.all {
		if inv.fromFile && e.rule.listedOnly {
			continue
		}
		err := cmp.Or(c.checkDefined(e), c.checkInFile(e), c.checkSpelling(e), c.checkCase(e))
		if err == nil || reported[err.Error()] {
			continue
		}
		reported[err.Error()] = true
		errs = append(errs, e.origin.Errorf("%w", err))
		if len(errs) == maxErrors {
			break
		}
	}
	return errors.Join(errs...)
}

// An exclusionCheck compares exclusions with one inventory.
type exclusionCheck struct {
	exclusions *Exclusions
	evidence   Evidence
	inv        *Inventory
	// listed holds every instance and machine, even the instances that are stopped or that "only" drops.
	listed []target.Subject
	// matched holds the text of each term that matches a listed host.
	matched map[string]bool
	// vocabularies holds the names and values of the listed hosts, by provider. The key "" covers all hosts.
	vocabularies       map[string]*target.Vocabulary
	selectedVocabulary *target.Vocabulary
}

func (x *Exclusions) newCheck(inv *Inventory, evidence Evidence) *exclusionCheck {
	c := &exclusionCheck{exclusions: x, evidence: evidence, inv: inv, matched: map[string]bool{}}
	if len(x.all) > 0 {
		c.listed = subjects(slices.Concat(inv.hosts, inv.stopped, inv.dropped), evidence.Filters)
		c.vocabularies = map[string]*target.Vocabulary{"": target.NewVocabulary(c.listed)}
		c.selectedVocabulary = target.NewVocabulary(subjects(evidence.Selected, evidence.Filters))
		c.findMatches()
	}
	return c
}

// vocabulary returns the names and values that an exclusion could have been meant to match. A rule for one provider is
// compared only with that provider's hosts.
func (c *exclusionCheck) vocabulary(e *exclusion) *target.Vocabulary {
	provider := e.rule.Provider
	if c.vocabularies[provider] == nil {
		ofOtherProvider := func(s target.Subject) bool { return !slices.Contains(s.Fact("provider"), provider) }
		c.vocabularies[provider] = target.NewVocabulary(slices.DeleteFunc(slices.Clone(c.listed), ofOtherProvider))
	}
	return c.vocabularies[provider]
}

func subjects(hosts []*Host, filters Filters) []target.Subject {
	all := make([]target.Subject, len(hosts))
	for i, h := range hosts {
		all[i] = subject{h, filters}
	}
	return all
}

// findMatches fills c.matched.
func (c *exclusionCheck) findMatches() {
	var texts []string
	var targets []*target.Target
	seen := map[string]bool{}
	for _, e := range c.exclusions.all {
		for _, term := range e.Terms() {
			if text := term.String(); e.checkable() && !seen[text] {
				seen[text] = true
				texts = append(texts, text)
				targets = append(targets, term.Target())
			}
		}
	}
	index := target.NewIndex(targets)
	for _, s := range c.listed {
		if len(c.matched) == len(targets) {
			return
		}
		for _, i := range index.Matching(s) {
			c.matched[texts[i]] = true
		}
	}
}

// unmatchedTerms returns the alternatives of e that match no listed host. A term counts as matched if the rule also has
// it in another case and that spelling matches, as in "not (tag.Env=prod or tag.env=prod)".
func (c *exclusionCheck) unmatchedTerms(e *exclusion) []target.Term {
	return slices.DeleteFunc(e.Terms(), func(term target.Term) bool {
		spellings := e.siblings[strings.ToLower(term.String())]
		return slices.ContainsFunc(spellings, func(text string) bool { return c.matched[text] })
	})
}

// checkDefined refuses a grain that no host could have, even under "not?".
func (c *exclusionCheck) checkDefined(e *exclusion) error {
	paths := e.GrainPaths()
	config := c.exclusions.config
	if paths == nil || e.needsLogin() || config.definesGrain(paths, c.inv.hosts) {
		return nil
	}
	if name := paths[0][0]; slices.Contains(SystemFacts(), name) || slices.Contains(config.CommandFacts, name) {
		return fmt.Errorf("%s would exclude nothing: the fact %s is read from each host, so only top.yaml can test it",
			e, name)
	}
	return fmt.Errorf("%s would exclude nothing: %w", e, undefinedGrain(paths))
}

// checkInFile refuses a fact that the roster file does not record. A Salt roster has only some of a cloud's facts,
// and a handwritten roster has none. A roster in JSON records every fact, and is the only kind with launch times.
func (c *exclusionCheck) checkInFile(e *exclusion) error {
	fact := e.FactName()
	if !c.inv.fromFile || e.parsed == nil || !slices.Contains(FactNames(), fact) {
		return nil
	}
	recorded := func(h *Host) bool { return h.Fact(fact) != nil || h.Fact("launched") != nil }
	if slices.ContainsFunc(c.inv.hosts, recorded) {
		return nil
	}
	return fmt.Errorf("%s would exclude nothing: the roster file does not record %s; generate it with --format json",
		e, fact)
}

// checkSpelling refuses a term that matches no host, if it must match or if it looks mistyped.
func (c *exclusionCheck) checkSpelling(e *exclusion) error {
	if !e.checkable() || c.evidence.Filters[e.Group()] != nil {
		return nil
	}
	unmatched := c.unmatchedTerms(e)
	for _, term := range unmatched {
		if correction := c.correction(e, term); correction != "" {
			return e.noMatchError(term, correction)
		}
	}
	if e.mustMatch && !c.evidence.Partial && len(unmatched) == len(e.Terms()) {
		return e.noMatchError(e.Term, c.vocabulary(e).Nearest(e.Term))
	}
	return nil
}

func (e *exclusion) noMatchError(term target.Term, correction string) error {
	if e.parsed == nil {
		meant, _, _ := strings.Cut(correction, "=")
		key, _ := term.Fact()
		return fmt.Errorf("no host has %s; did you mean %s?", key, meant)
	}
	problem := fmt.Sprintf("%.200s matches no host, so it excludes nothing", term)
	if correction != "" {
		return fmt.Errorf("%s; did you mean %s? If the spelling is right, write '%s'",
			problem, correction, e.AsOptional(term))
	}
	return fmt.Errorf("%s; check its spelling, or write '%s' if it may match nothing", problem, e.AsOptional(term))
}

// correction returns what a term that matches no host was probably meant to be, or "".
func (c *exclusionCheck) correction(e *exclusion, term target.Term) string {
	if c.inv.groups.named[term.Group()] {
		return ""
	}
	fact, value := term.Fact()
	known := c.knownValues(fact)
	if slices.Contains(known, value) || c.isPlausibleLocation(fact, value) {
		return ""
	}
	corrections := c.vocabulary(e).Corrections(term)
	for _, actual := range known {
		if !glob.HasWildcard(value) && spelling.IsTypo(value, actual) {
			corrections = append(corrections, fact+"="+actual)
		}
	}
	for _, correction := range corrections {
		// Do not suggest a term that the rule already has. In "not tag.Env={prod,production}", the spelling that
		// matches nothing is there on purpose.
		if !slices.Contains(e.siblings[strings.ToLower(correction)], correction) {
			return correction
		}
	}
	return ""
}

// knownValues returns the values of a fact that are valid even if no host has them now.
func (c *exclusionCheck) knownValues(fact string) (values []string) {
	switch fact {
	case "provider":
		return c.exclusions.config.providerNames()
	case "profile":
		for _, p := range c.exclusions.config.Profiles {
			values = append(values, p.Name)
		}
	case "region":
		return c.inv.regions
	}
	return values
}

// zoneName matches a region followed by a letter, as in us-east-1c and europe-west1-c.
var zoneName = regexp.MustCompile(`^(.*[0-9])-?[a-z]$`)

// isPlausibleLocation reports whether value is a well-formed region or zone in the same area as a listed region.
// For example, us-west-1 and us-east-1c are valid locations, not typos of us-east-1 and us-east-1a.
func (c *exclusionCheck) isPlausibleLocation(fact, value string) bool {
	var region string
	switch zone := zoneName.FindStringSubmatch(value); {
	case fact == "region":
		region = value
	case fact == "zone" && zone != nil:
		region = zone[1]
	default:
		return false
	}
	return slices.ContainsFunc(c.inv.regions, func(listed string) bool {
		area, rest, _ := strings.Cut(listed, "-")
		separator := "" // before the number, as in europe-west1
		if strings.Contains(rest, "-") {
			separator = "-" // as in us-east-1
		}
		return listed == region || slices.Contains(providers.RegionNames([]string{area}, separator), region)
	})
}

// checkCase refuses a term if some host is selected only because its tag is in another case.
func (c *exclusionCheck) checkCase(e *exclusion) error {
	if e.parsed == nil || e.needsLogin() {
		return nil
	}
	for _, term := range e.Terms() {
		for _, other := range c.selectedVocabulary.OtherCases(term) {
			// "not?" allows for a value that no host has, as when an imported group compares
			// Role with both api and API.
			if e.Optional && other.FactName() == term.FactName() {
				continue
			}
			if names := c.wronglySelected(e, other); len(names) > 0 {
				return fmt.Errorf("%s does not exclude %s, where the tag is spelled %s; "+
					"to exclude both spellings, write 'not (%[1]s or %[3]s)'", term, target.Brief(names), other)
			}
		}
	}
	return nil
}

// wronglySelected returns the names of the selected hosts that match other, which is e in another case, and that the
// rule would exclude if e matched them.
func (c *exclusionCheck) wronglySelected(e *exclusion, other target.Term) (names []string) {
	for _, h := range c.evidence.Selected {
		s := subject{h, c.evidence.Filters}
		ruleApplies := e.rule.Provider == "" || e.rule.Provider == h.Source.Provider
		if !ruleApplies || !other.Match(s) {
			continue
		}
		if e.parsed.Match(s) && !e.parsed.MatchIfExcluded(s, e.Exclusion, c.inv.rules.exactGroupTarget) {
			names = append(names, h.Name)
		}
	}
	return names
}
