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
	// Filters are the groups of the selection that no config defines. They may be empty.
	Filters Filters
}

// Check returns an error for each of the first few exclusions that are probably mistakes.
func (x *Exclusions) Check(inv *Inventory, evidence Evidence) error {
	const most = 5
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
		if len(errs) == most {
			break
		}
	}
	return errors.Join(errs...)
}

// An exclusionCheck compares exclusions with one inventory.
type exclusionCheck struct {
	*Exclusions
	Evidence
	inv *Inventory
	// listed are all instances and machines, even those that are stopped or that "only" drops.
	listed []target.Subject
	// matched holds the text of each term that one of them matches.
	matched map[string]bool
	// vocabularies hold the words of the listed hosts, by their provider. Those of all hosts are under "".
	vocabularies       map[string]*target.Vocabulary
	selectedVocabulary *target.Vocabulary
}

func (x *Exclusions) newCheck(inv *Inventory, evidence Evidence) *exclusionCheck {
	c := &exclusionCheck{Exclusions: x, Evidence: evidence, inv: inv, matched: map[string]bool{}}
	if len(x.all) > 0 {
		c.listed = subjects(slices.Concat(inv.hosts, inv.stopped, inv.dropped), evidence.Filters)
		c.vocabularies = map[string]*target.Vocabulary{"": target.NewVocabulary(c.listed)}
		c.selectedVocabulary = target.NewVocabulary(subjects(evidence.Selected, evidence.Filters))
		c.findMatches()
	}
	return c
}

// vocabulary returns the words that an exclusion could have meant. One provider's rule cannot mean another's tags.
func (c *exclusionCheck) vocabulary(e *exclusion) *target.Vocabulary {
	provider := e.rule.Provider
	if c.vocabularies[provider] == nil {
		isOthers := func(s target.Subject) bool { return !slices.Contains(s.Fact("provider"), provider) }
		c.vocabularies[provider] = target.NewVocabulary(slices.DeleteFunc(slices.Clone(c.listed), isOthers))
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

func (c *exclusionCheck) findMatches() {
	var texts []string
	var targets []*target.Target
	seen := map[string]bool{}
	for _, e := range c.all {
		for _, term := range e.Terms() {
			if text := term.String(); e.checked() && !seen[text] {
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

// isMatched also accepts a match of the same term in another case, as in "not (tag.Env=prod or tag.env=prod)".
func (c *exclusionCheck) isMatched(e *exclusion, term target.Term) bool {
	return slices.ContainsFunc(e.siblings[strings.ToLower(term.String())], func(text string) bool { return c.matched[text] })
}

// checkDefined refuses a grain that no host could have, even under "not?".
func (c *exclusionCheck) checkDefined(e *exclusion) error {
	paths := e.GrainPaths()
	if paths == nil || e.needsLogin() || c.config.definesGrain(paths, c.inv.hosts) {
		return nil
	}
	if name := paths[0][0]; slices.Contains(SystemFacts(), name) || slices.Contains(c.config.CommandFacts, name) {
		return fmt.Errorf("%s would exclude nothing: the fact %s is read from each host, so only top.yaml can test it", e, name)
	}
	return fmt.Errorf("%s would exclude nothing: %w", e, undefinedGrain(paths))
}

// checkInFile refuses a fact that the roster file does not record. A Salt roster has only some of a cloud's facts,
// and one that was written by hand has none. roster's JSON has them all, and is known by its launch times.
func (c *exclusionCheck) checkInFile(e *exclusion) error {
	fact := e.FactName()
	if !c.inv.fromFile || e.parsed == nil || !slices.Contains(FactNames(), fact) {
		return nil
	}
	recorded := func(h *Host) bool { return h.Fact(fact) != nil || h.Fact("launched") != nil }
	if slices.ContainsFunc(c.inv.hosts, recorded) {
		return nil
	}
	return fmt.Errorf("%s would exclude nothing: the roster file does not record %s; generate it with --format json", e, fact)
}

// checkSpelling refuses a term that matches no host, if it must match or if it looks mistyped.
func (c *exclusionCheck) checkSpelling(e *exclusion) error {
	if !e.checked() || c.Filters[e.Group()] != nil {
		return nil
	}
	missed := slices.DeleteFunc(slices.Clone(e.Terms()), func(t target.Term) bool { return c.isMatched(e, t) })
	for _, term := range missed {
		if correction := c.correction(e, term); correction != "" {
			return e.missError(term, correction)
		}
	}
	if e.mustMatch && !c.Partial && len(missed) == len(e.Terms()) {
		return e.missError(e.Term, c.vocabulary(e).Nearest(e.Term))
	}
	return nil
}

func (e *exclusion) missError(term target.Term, correction string) error {
	if e.parsed == nil {
		meant, _, _ := strings.Cut(correction, "=")
		key, _ := term.Fact()
		return fmt.Errorf("no host has %s; did you mean %s?", key, meant)
	}
	problem := fmt.Sprintf("%.200s matches no host, so it excludes nothing", term)
	if correction != "" {
		return fmt.Errorf("%s; did you mean %s? If the spelling is right, write '%s'", problem, correction, e.AsOptional(term))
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
	if slices.Contains(known, value) || c.isRealPlace(fact, value) {
		return ""
	}
	corrections := c.vocabulary(e).Corrections(term)
	for _, actual := range known {
		if !glob.HasWildcard(value) && spelling.IsTypo(value, actual) {
			corrections = append(corrections, fact+"="+actual)
		}
	}
	for _, correction := range corrections {
		// In "not tag.Env={prod,production}", the hosts that have one spelling are excluded already.
		if !slices.Contains(e.siblings[strings.ToLower(correction)], correction) {
			return correction
		}
	}
	return ""
}

// knownValues returns the values of a fact that are real even if no host has them now.
func (c *exclusionCheck) knownValues(fact string) (values []string) {
	switch fact {
	case "provider":
		return c.config.providerNames()
	case "profile":
		for _, p := range c.config.Profiles {
			values = append(values, p.Name)
		}
	case "region":
		return c.inv.regions
	}
	return values
}

// zoneName matches a region followed by a letter, as in us-east-1c and europe-west1-c.
var zoneName = regexp.MustCompile(`^(.*[0-9])-?[a-z]$`)

// isRealPlace reports whether value is a well-formed region or zone near the listed ones.
// us-west-1 and us-east-1c are other places than us-east-1 and us-east-1a, not typos of them.
func (c *exclusionCheck) isRealPlace(fact, value string) bool {
	region := value
	if zone := zoneName.FindStringSubmatch(value); fact == "zone" && zone != nil {
		region = zone[1]
	} else if fact != "region" {
		return false
	}
	return slices.ContainsFunc(c.inv.regions, func(listed string) bool {
		area, rest, _ := strings.Cut(listed, "-")
		separator := strings.Repeat("-", min(strings.Count(rest, "-"), 1))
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
			if names := c.selectedDespite(e, other); len(names) > 0 {
				return fmt.Errorf(
					"%s does not exclude %s, where the tag is spelled %s; to exclude both spellings, write 'not (%[1]s or %[3]s)'",
					term,
					target.Brief(names),
					other,
				)
			}
		}
	}
	return nil
}

// selectedDespite names the selected hosts that match other, and that the rule would drop if e matched them.
func (c *exclusionCheck) selectedDespite(e *exclusion, other target.Term) (names []string) {
	for _, h := range c.Selected {
		s := subject{h, c.Filters}
		if e.rule.Provider != "" && e.rule.Provider != h.Source.Provider || !other.Match(s) {
			continue
		}
		if e.parsed.Match(s) && !e.parsed.MatchIfExcluded(s, e.Exclusion, c.inv.rules.wholeGroupTarget) {
			names = append(names, h.Name)
		}
	}
	return names
}
