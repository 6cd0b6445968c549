package yamlfile

import (
	"fmt"
	"testing"

	"github.com/cloudroster/roster/internal/base/tree"
)

// A decodeFunc decodes a node and formats the result.
type decodeFunc func(*Decoder, *tree.Node) string

func using[T any](method func(*Decoder, *tree.Node) T) decodeFunc {
	return func(dec *Decoder, node *tree.Node) string { return fmt.Sprint(method(dec, node)) }
}

func chooseSudoOrDoas(dec *Decoder, node *tree.Node) string { return dec.Choice(node, "sudo", "doas") }

// parseValue returns the node of the line "key: VALUE" in the file /conf/f.
func parseValue(t *testing.T, value string) *tree.Node {
	t.Helper()
	root, err := Parse("/conf/f", []byte("key: "+value), MaxSize)
	if err != nil {
		t.Fatal(err)
	}
	return root.Get("key")
}

func TestDecoderReadsValues(t *testing.T) {
	tests := []struct {
		decode      decodeFunc
		value, want string
	}{
		{using((*Decoder).String), "007", "007"},
		{using((*Decoder).Strings), "a", "[a]"},
		{using((*Decoder).Strings), "[a, 1.10]", "[a 1.10]"},
		{using((*Decoder).Map), "", "[]"},
		{using((*Decoder).List), "[1, 2]", "[1 2]"},
		{using((*Decoder).Bool), "'On'", "true"},
		{using((*Decoder).Bool), "no", "false"},
		{using((*Decoder).Port), "'65535'", "65535"},
		{using((*Decoder).Duration), "90", "1m30s"},
		{using((*Decoder).Line), "' nc %h '", "nc %h"},
		{using((*Decoder).User), "ec2-user", "ec2-user"},
		{using((*Decoder).Address), "'[::1]'", "::1"},
		{using((*Decoder).Path), "keys/a.pem", "/conf/keys/a.pem"},
		{using((*Decoder).Target), "a or b", "a or b"},
		{using((*Decoder).Target), "[a and b, c]", "( a and b ) or ( c )"},
		{using((*Decoder).Pattern), "'{zone}'", "{zone}"},
		{chooseSudoOrDoas, "doas", "doas"},
	}
	for _, test := range tests {
		var dec Decoder
		if got := test.decode(&dec, parseValue(t, test.value)); dec.Err != nil || got != test.want {
			t.Errorf("%s: got %s, %v; want %s", test.value, got, dec.Err, test.want)
		}
		test.decode(&dec, nil)
		if dec.Err != nil {
			t.Errorf("%s: a missing value gave %v", test.value, dec.Err)
		}
	}
}

func TestDecoderRefusesValues(t *testing.T) {
	tests := []struct {
		decode      decodeFunc
		value, want string
	}{
		{using((*Decoder).String), "", "key has no value"},
		{using((*Decoder).Strings), "[[a]]", "key must be a single value"},
		{using((*Decoder).Map), "a", "key must be a map"},
		{using((*Decoder).List), "{a: b}", "key must be a list"},
		{using((*Decoder).Bool), "1", "key must be true or false"},
		{using((*Decoder).Port), "0", "key must be a port"},
		{using((*Decoder).Port), "65536", "key must be a port"},
		{using((*Decoder).Port), "[22]", "key must be a single value"}, // the first of two errors is kept
		{using((*Decoder).Duration), "soon", `key: "soon" is not a duration`},
		{using((*Decoder).Line), `"a\nb"`, "key must be one line"},
		{using((*Decoder).User), "a b", "key must be a user name"},
		{using((*Decoder).Address), "host:22", "key must be a host name"},
		{using((*Decoder).Pattern), "{zone}", "key starts with {"},
		{chooseSudoOrDoas, "sudp", `key cannot be "sudp"; did you mean "sudo"?`},
	}
	for _, test := range tests {
		var dec Decoder
		test.decode(&dec, parseValue(t, test.value))
		if !errorContains(dec.Err, "/conf/f:1: "+test.want) {
			t.Errorf("%s: got %v, want %q", test.value, dec.Err, test.want)
		}
	}
}

func TestDecoderKeys(t *testing.T) {
	for value, want := range map[string]string{
		"{user: a, password: b}": "<nil>",
		"{usre: a}":              `/conf/f:1: unknown key "usre"; did you mean "user"?`,
		"{password:hunter2}":     `/conf/f:1: "password" needs a colon and a space after it`,
	} {
		var dec Decoder
		dec.Keys(parseValue(t, value), "user", "password")
		if got := fmt.Sprint(dec.Err); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
