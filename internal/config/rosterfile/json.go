package rosterfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/roster"
)

const jsonVersion = 1

// maxHostValues bounds the memory that one host takes while it is decoded.
const maxHostValues = 500_000

// A jsonHost is one host in version 1 of the JSON. Cloud and Vars are free-form.
type jsonHost struct {
	Name       string         `json:"name"`
	Address    string         `json:"address"`
	Port       int            `json:"port"`
	User       string         `json:"user"`
	PrivateKey string         `json:"private_key"`
	Sudo       *bool          `json:"sudo"`
	SudoUser   string         `json:"sudo_user"`
	Become     string         `json:"become"`
	Raw        bool           `json:"raw"`
	TTY        *bool          `json:"tty"`
	Route      *roster.Route  `json:"route"`
	SSHOptions []string       `json:"ssh_options"`
	Cloud      any            `json:"cloud"`
	Groups     []string       `json:"groups"`
	Vars       map[string]any `json:"vars"`
	LeftOut    string         `json:"left_out"`
}

// readJSON reads the JSON format that roster writes. It reports false if content is in another format, which may
// be a flat roster that is written as JSON.
func readJSON(name string, content []byte) (entries []*roster.Entry, isRosterJSON bool, err error) {
	var file struct {
		Version json.Number
		Hosts   isList
	}
	if !bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		return nil, false, nil
	}
	if err := json.Unmarshal(content, &file); err != nil || file.Version == "" || !file.Hosts {
		// A damaged file that roster wrote gets a JSON error, instead of being parsed as a flat roster.
		syntax, isSyntaxError := errors.AsType[*json.SyntaxError](err)
		if isSyntaxError && bytes.HasPrefix(content, []byte(`{"version": 1, "hosts": [`)) {
			at := roster.Origin{File: name, Line: 1 + bytes.Count(content[:syntax.Offset], []byte("\n"))}
			return nil, true, at.Errorf("not valid JSON: %w", err)
		}
		return nil, false, nil
	}
	if version, _ := file.Version.Float64(); version != jsonVersion {
		return nil, true, fmt.Errorf("%s: format version %s is not one that this roster reads", name, file.Version)
	}
	entries, err = jsonEntries(name, content)
	return entries, true, err
}

// isList records only whether a JSON value is a list, so that decoding does not copy a large value.
type isList bool

func (l *isList) UnmarshalJSON(text []byte) error {
	*l = text[0] == '['
	return nil
}

// jsonEntries reads the hosts of a file that is valid JSON, one at a time.
func jsonEntries(name string, content []byte) (entries []*roster.Entry, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	_, _ = decoder.Token() // the opening brace
	for decoder.More() {
		if key, _ := decoder.Token(); !strings.EqualFold(fmt.Sprint(key), "hosts") {
			_ = decoder.Decode(new(isList)) // skip the value
			continue
		}
		_, _ = decoder.Token() // the opening bracket
		at := roster.Origin{File: name, Line: 1}
		countedTo := 0
		for decoder.More() {
			var raw json.RawMessage
			if err := decoder.Decode(&raw); err != nil {
				return nil, at.Errorf("%w", err)
			}
			start := int(decoder.InputOffset()) - len(raw)
			at.Line += bytes.Count(content[countedTo:start], []byte("\n"))
			countedTo = start
			e, err := jsonEntry(raw, at)
			if e != nil {
				entries = append(entries, e)
			}
			if err := cmp.Or(err, yamlfile.CheckHosts(name, len(entries))); err != nil {
				return nil, err
			}
		}
		break
	}
	return entries, nil
}

// jsonEntry reads one host. It returns nil for an instance that is marked as left out.
func jsonEntry(raw []byte, at roster.Origin) (*roster.Entry, error) {
	if hasTooManyValues(raw) {
		return nil, at.Errorf("this host is past the limit of 500,000 values")
	}
	var host jsonHost
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&host); err != nil {
		return nil, at.Errorf("%w", err)
	}
	if host.LeftOut != "" {
		return nil, nil
	}
	var dec yamlfile.Decoder
	layer := host.layer(&dec, at)
	e := &roster.Entry{
		Name:     dec.Name(stringNode(host.Name, "", at)),
		Address:  dec.Address(stringNode("address", host.Address, at)),
		Layers:   []*roster.Layer{layer},
		Groups:   host.Groups,
		Complete: true,
		Origin:   at,
	}
	readFacts(e, jsonNode(&dec, host.Cloud, at, 0))
	return e, dec.Err
}

// hasTooManyValues estimates the number of values in a host's JSON from its punctuation, without decoding it.
func hasTooManyValues(raw []byte) bool {
	if len(raw) <= maxHostValues {
		return false
	}
	values := bytes.Count(raw, []byte(",")) + bytes.Count(raw, []byte("[")) + bytes.Count(raw, []byte("{"))
	return values > maxHostValues
}

// layer returns the host's settings. It passes them through dec, so that they get the same checks as in a config.
func (h *jsonHost) layer(dec *yamlfile.Decoder, at roster.Origin) *roster.Layer {
	field := func(key, value string) *tree.Node { return stringNode(key, value, at) }
	layer := &roster.Layer{Name: "roster file", Sudo: boolSetting(h.Sudo, at), TTY: boolSetting(h.TTY, at)}
	if h.User != "" {
		layer.Users = settings.SetList(field("user", h.User), dec.User)
	}
	if h.Raw {
		layer.Raw = &roster.Setting[bool]{Value: true, Origin: at}
	}
	if h.Become != "" {
		layer.Become = settings.Become(dec, field("become", h.Become))
	}
	if h.SudoUser != "" {
		layer.SudoUser = settings.Set(field("sudo_user", h.SudoUser), dec.User)
	}
	if netname.Port(h.Port) != netname.DefaultPort { // roster writes 22 for every host that has no port setting
		layer.Port = settings.Set(field("port", strconv.Itoa(h.Port)), dec.Port)
	}
	if h.PrivateKey != "" {
		layer.PrivateKey = settings.Set(field("private_key", h.PrivateKey), dec.Line)
	}
	for _, option := range h.SSHOptions {
		dec.Line(field("ssh_options", option))
	}
	settings.SetOptions(dec, layer, field("ssh_options", ""), h.SSHOptions)
	if h.Route != nil {
		for _, g := range h.Route.Gateways {
			dec.Address(field("a gateway", g.Host))
			dec.User(field("a gateway's user", cmp.Or(g.User, "unset")))
			dec.Line(field("a gateway", g.PrivateKey+g.InstanceID+g.ProxyCommand))
		}
		route := roster.Route{
			Gateways:     h.Route.Gateways,
			ProxyCommand: dec.Line(field("proxy_command", h.Route.ProxyCommand)),
		}
		settings.SetRoute(dec, layer, field("route", ""), route)
	}
	if len(h.Vars) > 0 {
		layer.Vars = jsonNode(dec, h.Vars, at, 0)
	}
	return layer
}

func stringNode(key, text string, at roster.Origin) *tree.Node {
	return &tree.Node{Kind: tree.String, Key: key, Text: text, Origin: at}
}

func boolSetting(b *bool, at roster.Origin) *roster.Setting[bool] {
	if b == nil {
		return nil
	}
	return &roster.Setting[bool]{Value: *b, Origin: at}
}

// jsonNode converts a decoded JSON value to a tree. yamlfile's JSON reader would also give each value its own line,
// but it works token by token, which makes a roster of 50,000 hosts take a quarter longer to read.
func jsonNode(dec *yamlfile.Decoder, value any, at roster.Origin, depth int) *tree.Node {
	node := &tree.Node{Origin: at}
	if depth > 100 {
		dec.Fail(node, "the file is past the limit of 100 levels")
		return node
	}
	switch v := value.(type) {
	case string:
		node.Kind = tree.String
		node.Text = v
	case bool:
		node.Kind = tree.Bool
		node.Text = fmt.Sprint(v)
	case json.Number:
		node.Kind = tree.Number
		node.Text = v.String()
	case []any:
		node.Kind = tree.List
		for _, item := range v {
			node.Items = append(node.Items, jsonNode(dec, item, at, depth+1))
		}
	case map[string]any:
		node.Kind = tree.Map
		for _, key := range slices.Sorted(maps.Keys(v)) {
			item := jsonNode(dec, v[key], at, depth+1)
			item.Key = key
			node.Items = append(node.Items, item)
		}
	}
	return node
}
