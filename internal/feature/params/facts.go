package params

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/roster"
)

// Facts are what is known of a host: the cloud's facts, the classifier's answer,
// and what was read from the host itself.
type Facts struct {
	Host   *roster.Host
	Answer classifier.Answer
	// Read is nil until the host has been asked. Only a list has other than one value.
	Read map[string][]string
	// Failed names the config's facts whose command failed. They are unset.
	Failed []string

	commands []factCommand
}

// Known returns the facts of a host that need no login.
func (s *Store) Known(h *roster.Host, answer classifier.Answer) Facts {
	return Facts{Host: h, Answer: answer, commands: s.commands}
}

// HostFacts returns the names of the facts that are read from hosts.
func (s *Store) HostFacts() []string { return slices.Clone(s.hostFacts) }

// redefinable are the built-in facts that a config may define again under "facts", since older configs
// could already use these names. The config's fact then hides the built-in one.
var redefinable = []string{"launched", "subnet", "security_group", "network_tag", "arch", "lifecycle", "scaling_group", "key_name", "identity", "fqdn", "domain"}

// listed returns a fact that needs no login.
func (f Facts) listed(name string) []string {
	if slices.ContainsFunc(f.commands, func(c factCommand) bool { return c.name == name }) {
		return nil
	}
	return f.Host.Fact(name)
}

// Get returns the values of a fact. "id" is the bare name, as in Salt's formulas.
func (f Facts) Get(name string) []string {
	if values, ok := f.Read[name]; ok {
		return values
	}
	if isName(name) {
		return []string{f.Host.SharedName()}
	}
	return f.listed(name)
}

// varsPrefix starts a parameter source or a file switch that is a var.
const varsPrefix = "vars."

// values returns the values of a parameter source or a file switch, which is a fact or one of vars.
func (f Facts) values(name string, vars *tree.Node) ([]string, error) {
	path, isVar := strings.CutPrefix(name, varsPrefix)
	if slices.Contains(f.Failed, name) {
		return nil, FailedFact(name, "its parameters and files")
	}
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

// FailedFact returns the error for a host on which something cannot be chosen, because a fact's command failed.
func FailedFact(fact, what string) error {
	return fmt.Errorf(`the command of the fact %s failed, so %s are not known; if a host may lack that fact, end the command with "|| true"`, fact, what)
}

// Var returns the var at a dotted path, or nil. A top-level key may itself hold dots.
func Var(vars *tree.Node, path string) *tree.Node {
	return cmp.Or(vars.Get(path), vars.Get(strings.Split(path, ".")...))
}

func isName(fact string) bool { return fact == "id" || fact == "name" }

// idsAmong returns the words that mean the host by its instance id, the most specific last.
// Wherever the host's name is looked up, these are too. For any other fact there are none.
func (f Facts) idsAmong(fact string, words *target.Words) []string {
	if !isName(fact) {
		return nil
	}
	return slices.DeleteFunc(words.Meaning(f.Host), func(word string) bool { return word == f.Host.SharedName() })
}

// Map returns every fact, for a template.
func (f Facts) Map() map[string]any {
	tags := map[string]any{} // not of strings, so that index gives nil for a missing tag
	if in := f.Host.Instance; in != nil {
		for key, value := range in.Tags {
			tags[key] = value
		}
	}
	m := map[string]any{"id": f.Host.SharedName(), "tag": tags, "tags": tags}
	for _, name := range roster.FactNames() {
		if values := f.listed(name); roster.IsListFact(name) {
			m[name] = append([]string{}, values...)
		} else if len(values) > 0 {
			m[name] = values[0]
		}
	}
	for name, values := range f.Read {
		if slices.ContainsFunc(f.commands, func(c factCommand) bool { return c.name == name && c.list }) {
			m[name] = values
		} else {
			m[name] = values[0]
		}
	}
	return m
}
