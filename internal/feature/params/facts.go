package params

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/roster"
)

// Facts are what is known about a host: the facts from its cloud, the classifier's answer,
// and the facts that were read from the host itself.
type Facts struct {
	Host   *roster.Host
	Answer classifier.Answer
	// Read holds the facts from the host itself, and is nil until [Facts.ReadFromHost] has read them.
	// Each fact has exactly one value, unless it is defined as a list.
	Read map[string][]string
	// Failed names the custom facts whose command failed. These facts are unset.
	Failed []string

	customFacts []factCommand
}

// InventoryFacts returns the facts of a host that need no login.
func (s *Store) InventoryFacts(h *roster.Host, answer classifier.Answer) Facts {
	return Facts{Host: h, Answer: answer, customFacts: s.customFacts}
}

// HostFacts returns the names of the facts that are read from hosts.
func (s *Store) HostFacts() []string { return slices.Clone(s.hostFacts) }

// redefinableFacts are the built-in facts that a config may also define under "facts", because existing
// configs may already use these names. The custom fact then hides the built-in fact.
var redefinableFacts = []string{
	"launched", "subnet", "security_group", "network_tag", "arch", "lifecycle",
	"scaling_group", "key_name", "identity", "fqdn", "domain",
}

// inventoryFact returns the values of a fact that needs no login, or nil if a custom fact hides it.
func (f Facts) inventoryFact(name string) []string {
	if slices.ContainsFunc(f.customFacts, func(c factCommand) bool { return c.name == name }) {
		return nil
	}
	return f.Host.Fact(name)
}

// Get returns the values of a fact. As in Salt's formulas, "id" is the host's name, without any instance id.
func (f Facts) Get(name string) []string {
	if values, ok := f.Read[name]; ok {
		return values
	}
	if isNameFact(name) {
		return []string{f.Host.SharedName()}
	}
	return f.inventoryFact(name)
}

// varsPrefix starts an item of parameter_sources or files_switch that names a var instead of a fact.
const varsPrefix = "vars."

// valuesOf returns a host's values for an item of parameter_sources or files_switch, which names a fact or a var.
func (f Facts) valuesOf(name string, vars *tree.Node) ([]string, error) {
	if slices.Contains(f.Failed, name) {
		return nil, FailedFactError(name, "its parameters and files")
	}
	path, isVar := strings.CutPrefix(name, varsPrefix)
	if !isVar {
		return f.Get(name), nil
	}
	var values []string
	for _, d := range yamlfile.OneOrMore(Var(vars, path)) {
		if d.Kind == tree.List || d.Kind == tree.Map {
			return nil, d.Origin.Errorf("%s chooses files, so it must be a single value or a list of them", name)
		}
		if d.Kind != tree.Null {
			values = append(values, d.Text)
		}
	}
	return values, nil
}

// FailedFactError returns the error for a host on which a fact's command failed.
// what names the things that depend on the fact, as in "this host's tasks".
func FailedFactError(fact, what string) error {
	return fmt.Errorf("the command of the fact %s failed, so %s are not known; "+
		`if a host may lack that fact, end the command with "|| true"`, fact, what)
}

// Var returns the var at a dotted path, or nil. A top-level key may itself contain dots.
func Var(vars *tree.Node, path string) *tree.Node {
	return cmp.Or(vars.Get(path), vars.Get(strings.Split(path, ".")...))
}

func isNameFact(fact string) bool { return fact == "id" || fact == "name" }

// instanceIDsIn returns the names that refer to the host by its instance id, such as "i-0abc" and "web-i-0abc",
// with the most specific last. They are looked up wherever the host's name is, so it returns nil for any other fact.
func (f Facts) instanceIDsIn(names *target.Words, fact string) []string {
	if !isNameFact(fact) {
		return nil
	}
	return slices.DeleteFunc(names.Matching(f.Host), func(name string) bool { return name == f.Host.SharedName() })
}

// Map returns every fact, for use in a template.
func (f Facts) Map() map[string]any {
	tags := map[string]any{} // with string values, a missing tag would be "" instead of nil
	for key, value := range f.Host.Tags() {
		tags[key] = value
	}
	m := map[string]any{"id": f.Host.SharedName(), "tag": tags, "tags": tags}
	for _, name := range roster.FactNames() {
		values := f.inventoryFact(name)
		if roster.IsListFact(name) {
			m[name] = append([]string{}, values...)
		} else if len(values) > 0 {
			m[name] = values[0]
		}
	}
	for name, values := range f.Read {
		isList := slices.ContainsFunc(f.customFacts, func(c factCommand) bool { return c.name == name && c.list })
		if isList {
			m[name] = values
		} else {
			m[name] = values[0]
		}
	}
	return m
}
