package tree

import (
	"errors"
	"io/fs"
	"reflect"
	"testing"
)

func text(s string) *Node { return &Node{Kind: String, Text: s} }

func number(s string) *Node { return &Node{Kind: Number, Text: s} }

func listOf(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

func mapOf(entries ...*Node) *Node { return &Node{Kind: Map, Items: entries} }

func entry(key string, value *Node) *Node {
	value.Key = key
	return value
}

func TestGet(t *testing.T) {
	port := entry("port", number("80"))
	root := mapOf(entry("web", mapOf(port)), entry("list", listOf(text("a"))))
	tests := []struct {
		keys []string
		want *Node
	}{
		{nil, root},
		{[]string{"web", "port"}, port},
		{[]string{"port"}, nil},
		{[]string{"missing", "port"}, nil},
		{[]string{"web", "port", "deeper"}, nil},
		{[]string{"list", ""}, nil},
	}
	for _, test := range tests {
		if got := root.Get(test.keys...); got != test.want {
			t.Errorf("Get(%q) = %s, want %s", test.keys, got, test.want)
		}
	}
	if got := root.Get("missing").Get("port"); got != nil {
		t.Errorf("Get on a nil node = %s", got)
	}
}

func TestValueAndString(t *testing.T) {
	tests := []struct {
		node  *Node
		value any
		json  string
	}{
		{nil, nil, "null"},
		{&Node{Kind: Null, Text: "~"}, nil, "null"},
		{text("<a&b>"), "<a&b>", `"<a&b>"`},
		{&Node{Kind: Bool, Text: "Yes"}, true, "true"},
		{&Node{Kind: Bool, Text: "off"}, false, "false"},
		{number("-42"), -42, "-42"},
		{number("1.5"), 1.5, "1.5"},
		{number("1.10"), Numeral("1.10"), "1.10"},
		{number("0644"), Numeral("0644"), `"0644"`},
		{listOf(text("a"), number("1")), []any{"a", 1}, `["a",1]`},
		{mapOf(entry("a", listOf())), map[string]any{"a": []any{}}, `{"a":[]}`},
	}
	for _, test := range tests {
		if got := test.node.Value(); !reflect.DeepEqual(got, test.value) {
			t.Errorf("Value() = %#v, want %#v", got, test.value)
		}
		if got := test.node.String(); got != test.json {
			t.Errorf("String() = %s, want %s", got, test.json)
		}
	}
}

func TestMerge(t *testing.T) {
	base := mapOf(
		entry("db", mapOf(entry("host", text("a")), entry("port", number("1")))),
		entry("roles", listOf(text("x"), text("y"))),
	)
	over := mapOf(
		entry("db", mapOf(entry("port", number("2")))),
		entry("roles", listOf(text("y"), text("z"))),
		entry("zone", text("b")),
	)
	before := base.String() + over.String()
	tests := []struct {
		rule MergeRule
		want string
	}{
		{MergeRule{}, `{"db":{"host":"a","port":2},"roles":["y","z"],"zone":"b"}`},
		{MergeRule{Lists: true}, `{"db":{"host":"a","port":2},"roles":["x","y","z"],"zone":"b"}`},
		{MergeRule{Overwrite: true}, `{"db":{"port":2},"roles":["y","z"],"zone":"b"}`},
	}
	for _, test := range tests {
		if got := Merge(base, over, test.rule).String(); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.rule, got, test.want)
		}
		if after := base.String() + over.String(); after != before {
			t.Fatalf("%+v: the arguments were changed to %s", test.rule, after)
		}
	}
	if Merge(base, nil, MergeRule{}) != base || Merge(nil, over, MergeRule{}) != over {
		t.Error("merging with nil did not return the other argument")
	}
}

func TestMergeRecordsTheReplacedValue(t *testing.T) {
	old := entry("port", number("1"))
	replacement := entry("port", listOf(number("2")))
	merged := Merge(mapOf(old), mapOf(replacement), MergeRule{Lists: true})
	if got := merged.Get("port"); got.String() != "[2]" || got.Overrode != old {
		t.Errorf("got %s, which overrode %s", got, got.Overrode)
	}
	if replacement.Overrode != nil {
		t.Error("the argument was changed")
	}
}

func TestOriginErrorf(t *testing.T) {
	tests := []struct {
		origin Origin
		want   string
	}{
		{Origin{File: "config.yaml", Line: 3}, "config.yaml:3: key: file does not exist"},
		{Origin{File: "--var"}, "--var: key: file does not exist"},
		{Origin{}, "key: file does not exist"},
	}
	for _, test := range tests {
		err := test.origin.Errorf("key: %w", fs.ErrNotExist)
		if err.Error() != test.want || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %q, want %q with its cause wrapped", err, test.want)
		}
	}
}
