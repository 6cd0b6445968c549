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

// readJSON reports false if the text is not roster's JSON. It may still be a flat roster written as JSON.
func readJSON(name string, content []byte) (entries []*roster.Entry, ours bool, err error) {
	var file struct {
		Version json.Number
		Hosts   isList
	}
	if !bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		return nil, false, nil
	}
	if err := json.Unmarshal(content, &file); err != nil || file.Version == "" || !file.Hosts {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && bytes.HasPrefix(content, []byte(`{"version": 1, "hosts": [`)) {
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

// isList notes only whether a value is a list, so that a large one is not copied.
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
			_ = decoder.Decode(new(isList))
			continue
		}
		_, _ = decoder.Token() // the opening bracket
		at := roster.Origin{File: name, Line: 1}
		counted := 0
		for decoder.More() {
			var raw json.RawMessage
			if err := decoder.Decode(&raw); err != nil {
				return nil, at.Errorf("%w", err)
			}
			start := int(decoder.InputOffset()) - len(raw)
			at.Line = at.Line + bytes.Count(content[counted:start], []byte("\n"))
			counted = start
			e, err := jsonEntry(raw, at)
			if err := cmp.Or(err, yamlfile.CheckHosts(name, len(entries))); err != nil {
				return nil, err
			}
			if e != nil {
				entries = append(entries, e)
			}
		}
		break
	}
	return entries, nil
}

// jsonEntry returns nil for an instance that was left out.
func jsonEntry(raw []byte, at roster.Origin) (*roster.Entry, error) {
	var j jsonHost
	if len(raw) > maxHostValues && bytes.Count(raw, []byte(","))+bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) > maxHostValues {
		return nil, at.Errorf("this host is past the limit of 500,000 values")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&j); err != nil {
		return nil, at.Errorf("%w", err)
	}
	if j.LeftOut != "" {
		return nil, nil
	}
	var dec yamlfile.Decoder
	field := func(key, value string) *tree.Node {
		return &tree.Node{Kind: tree.String, Key: key, Text: value, Origin: at}
	}
	layer := &roster.Layer{Name: "roster file", Sudo: flag(j.Sudo, at), TTY: flag(j.TTY, at)}
	if j.User != "" {
		layer.Users = settings.SetList(field("user", j.User), dec.User)
	}
	if j.Raw {
		layer.Raw = &roster.Setting[bool]{Value: true, Origin: at}
	}
	if j.Become != "" {
		layer.Become = settings.Become(&dec, field("become", j.Become))
	}
	if j.SudoUser != "" {
		layer.SudoUser = settings.Set(field("sudo_user", j.SudoUser), dec.User)
	}
	if j.Port != 0 && j.Port != 22 { // 22 is written for every host that sets none
		layer.Port = settings.Set(field("port", strconv.Itoa(j.Port)), dec.Port)
	}
	if j.PrivateKey != "" {
		layer.PrivateKey = settings.Set(field("private_key", j.PrivateKey), dec.Line)
	}
	for _, option := range j.SSHOptions {
		dec.Line(field("ssh_options", option))
	}
	settings.SetOptions(&dec, layer, field("ssh_options", ""), j.SSHOptions)
	if j.Route != nil {
		for _, g := range j.Route.Gateways {
			dec.Address(field("a gateway", g.Host))
			dec.User(field("a gateway's user", cmp.Or(g.User, "unset")))
			dec.Line(field("a gateway", g.PrivateKey+g.InstanceID+g.ProxyCommand))
		}
		route := roster.Route{Gateways: j.Route.Gateways, ProxyCommand: dec.Line(field("proxy_command", j.Route.ProxyCommand))}
		settings.SetRoute(&dec, layer, field("route", ""), route)
	}
	if len(j.Vars) > 0 {
		layer.Vars = jsonData(&dec, j.Vars, at, 0)
	}
	e := &roster.Entry{
		Name: dec.Name(field(j.Name, "")), Address: dec.Address(field("address", j.Address)),
		Layers: []*roster.Layer{layer}, Groups: j.Groups, Complete: true, Origin: at,
	}
	readFacts(e, jsonData(&dec, j.Cloud, at, 0))
	return e, dec.Err
}

func flag(b *bool, at roster.Origin) *roster.Setting[bool] {
	if b == nil {
		return nil
	}
	return &roster.Setting[bool]{Value: *b, Origin: at}
}

func jsonData(dec *yamlfile.Decoder, value any, at roster.Origin, depth int) *tree.Node {
	d := &tree.Node{Origin: at}
	if depth > 100 {
		dec.Fail(d, "the file is past the limit of 100 levels")
		return d
	}
	switch v := value.(type) {
	case string:
		d.Kind = tree.String
		d.Text = v
	case bool:
		d.Kind = tree.Bool
		d.Text = fmt.Sprint(v)
	case json.Number:
		d.Kind = tree.Number
		d.Text = v.String()
	case []any:
		d.Kind = tree.List
		for _, item := range v {
			d.Items = append(d.Items, jsonData(dec, item, at, depth+1))
		}
	case map[string]any:
		d.Kind = tree.Map
		for _, key := range slices.Sorted(maps.Keys(v)) {
			item := jsonData(dec, v[key], at, depth+1)
			item.Key, d.Items = key, append(d.Items, item)
		}
	}
	return d
}
