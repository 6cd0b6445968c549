package ansible

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/pattern"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// A config is the one being written.
type config struct {
	providers, profiles, groups section
	keyed                       []*yaml.Node
	notes                       []string
	gaps                        []Gap
	// secrets are the environment variables that stand in for secrets.
	secrets []string
}

// A section is a YAML map that keeps the order of its keys.
type section struct{ node *yaml.Node }

func newSection() section { return section{&yaml.Node{Kind: yaml.MappingNode}} }

func (s section) get(key string) *yaml.Node {
	for pair := range slices.Chunk(s.node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// put sets a key, in place of any value that it had.
func (s section) put(key string, value *yaml.Node) {
	if old := s.get(key); old != nil {
		*old = *value
	} else {
		s.node.Content = append(s.node.Content, yamlfile.Node(key), value)
	}
}

// child returns the map under a key, which it adds if need be.
func (s section) child(key string) section {
	if s.get(key) == nil {
		s.put(key, newSection().node)
	}
	return section{s.get(key)}
}

// add puts a word in the list under a key.
func (s section) add(key, word string) {
	if s.get(key) == nil {
		s.put(key, &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle})
	}
	if list := s.get(key); !slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value == word }) {
		list.Content = append(list.Content, yamlfile.Node(word))
	}
}

// A scalar is one value in the config.
type scalar = *yaml.Node

func fromEnv(name string) scalar { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!env", Value: name} }

// scalar writes a value that is the same on every host.
func (v value) scalar() scalar {
	s, isFixed := v.literal()
	switch {
	case v.kind == envValue:
		return fromEnv(v.name)
	case v.kind == boolean:
		return yamlfile.Node(v.truth)
	case !isFixed:
		giveUp("it gives neither text nor a number nor a boolean")
	case isTemplate(s):
		giveUp("it gives a template, which roster would pass on as plain text")
	case v.kind == number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: s}
	}
	return yamlfile.Node(s)
}

func oneOrList(values []scalar) *yaml.Node {
	if len(values) == 1 {
		return values[0]
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: values}
}

// spelled writes a pattern, or gives up if it would not read back.
func spelled(p pattern.Pattern) string {
	for _, part := range p {
		if strings.ContainsAny(part.Text+part.Fact, "{}") || strings.Contains(part.Fact, "|") || part.Fact != strings.TrimSpace(part.Fact) {
			giveUp("a pattern cannot hold its braces, or that tag's key")
		}
	}
	return p.String()
}

// spelledShort is spelled, for where a lone fact needs no braces.
func spelledShort(v value) string { return cmp.Or(v.fact(), spelled(v.text)) }

func (c condition) mustTarget() string {
	text, err := c.target()
	if err != nil {
		giveUp("%w", err)
	}
	return text
}

// A provider is the part of the config that one file becomes.
type provider struct {
	name string
	keys section
	// byMatch holds its profiles.
	byMatch map[string]section
}

func (c *config) addProvider(name string) *provider {
	unique := name
	for n := 2; c.providers.get(unique) != nil; n++ {
		unique = name + "_" + strconv.Itoa(n)
	}
	return &provider{unique, c.providers.child(unique), map[string]section{}}
}

func (p *provider) set(key, value string) { p.keys.put(key, yamlfile.Node(value)) }

// settingsFor returns where the settings for the hosts of a target go: in the provider, or in a profile.
func (f *file) settingsFor(match string) section {
	if match == everyHost {
		return f.keys
	}
	if _, known := f.byMatch[match]; !known {
		profile := f.profiles.child(fmt.Sprint(f.name, "-", len(f.byMatch)+1))
		profile.put("provider", yamlfile.Node(f.name))
		profile.put("match", yamlfile.Node(match))
		f.byMatch[match] = profile
	}
	return f.byMatch[match]
}

// addGroup adds hosts to a group, which another file may have begun.
func (c *config) addGroup(name, target string) {
	if old := c.groups.get(name); old != nil && old.Value != target {
		target = anyOf(old.Value, target)
	}
	c.groups.put(name, yamlfile.Node(target))
}

func (c *config) note(note string) {
	note = escape.Line(note)
	if !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

func (c *config) marshal() ([]byte, error) {
	var out bytes.Buffer
	out.WriteString("# Translated from Ansible's inventory by roster import.\n")
	for _, gap := range c.gaps {
		out.WriteString("#\n# NOT TRANSLATED: " + escape.Line(gap.String()) + "\n")
		if gap.Entry != "" {
			out.WriteString("#   " + escape.Line(gap.Entry) + "\n")
		}
	}
	out.WriteString("#\n# Where roster differs from the plugin:\n# - " + strings.Join(c.notes, "\n# - ") + "\n")
	keyed := &yaml.Node{Kind: yaml.SequenceNode, Content: c.keyed}
	for _, part := range []struct {
		key  string
		node *yaml.Node
	}{{"providers", c.providers.node}, {"profiles", c.profiles.node}, {"groups", c.groups.node}, {"keyed_groups", keyed}} {
		if len(part.node.Content) == 0 {
			continue
		}
		top := newSection()
		top.put(part.key, part.node)
		text, err := yamlfile.Encode(top.node)
		if err != nil {
			return nil, err
		}
		out.WriteString("\n" + string(text))
	}
	return out.Bytes(), nil
}
