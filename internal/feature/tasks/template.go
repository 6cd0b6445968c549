package tasks

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

var functions = template.FuncMap{
	"toYaml": func(v any) (string, error) {
		out, err := yamlfile.Marshal(v)
		return strings.TrimSuffix(string(out), "\n"), err
	},
	"toJson": func(v any) (string, error) {
		out, err := escape.JSON(v)
		return string(out), err
	},
	"quote": func(v any) (string, error) {
		v, err := required(v)
		return shellescape.Quote(fmt.Sprint(v)), err
	},
	// Unlike in Helm, false and 0 do not get the default: somebody set them on purpose.
	"default": func(fallback, v any) any {
		if v == nil || v == "" {
			return fallback
		}
		return v
	},
	"index":         index,
	"optionalIndex": optionalIndex,
	"optional":      optional,
	"required":      required,
}

// A renderer is a template in which a missing value is an error, unless it goes straight to "default".
// For "index", see relaxIndexes.
type renderer struct{ *template.Template }

func newRenderer(name, source string) (*renderer, error) {
	t, err := template.New(name).Funcs(functions).Option("missingkey=error").Parse(source)
	if err != nil {
		return nil, templateError(err)
	}
	for _, defined := range t.Templates() {
		relaxIndexes(defined.Root)
		adjust(defined.Root)
	}
	return &renderer{t}, nil
}

func (r *renderer) render(data map[string]any) ([]byte, error) {
	var out bytes.Buffer
	err := r.Execute(&out, data)
	return out.Bytes(), templateError(err)
}

// templateError leaves the message starting with the file and line.
func templateError(err error) error {
	if err == nil {
		return nil
	}
	message := strings.TrimPrefix(err.Error(), "template: ")
	if before, rest, ok := strings.Cut(message, `executing "`); ok {
		_, after, _ := strings.Cut(rest, `" `)
		message = before + after
	}
	return errors.New(message)
}

// adjust rewrites a parsed template. On its own, text/template either fails on
// every missing key, which leaves "default" nothing to do, or prints "<no value>".
func adjust(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				adjust(child)
			}
		}
	case *parse.ActionNode:
		adjust(n.Pipe)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, call("required", n.Pos))
		}
	case *parse.IfNode:
		adjustBranch(&n.BranchNode)
	case *parse.RangeNode:
		adjustBranch(&n.BranchNode)
	case *parse.WithNode:
		adjustBranch(&n.BranchNode)
	case *parse.PipeNode:
		for i, cmd := range n.Cmds {
			feedsDefault := isDefault(cmd) || len(cmd.Args) == 1 && i+1 < len(n.Cmds) && isDefault(n.Cmds[i+1])
			for j, arg := range cmd.Args {
				adjust(arg)
				if feedsDefault {
					cmd.Args[j] = lenient(arg)
				}
			}
		}
	}
}

func adjustBranch(b *parse.BranchNode) {
	adjust(b.Pipe)
	adjust(b.List)
	adjust(b.ElseList)
}

func isDefault(cmd *parse.CommandNode) bool { return cmd.Args[0].String() == "default" }

// lenient turns .a.b into (optional . "a" "b").
func lenient(arg parse.Node) parse.Node {
	var root parse.Node
	var keys []string
	switch n := arg.(type) {
	case *parse.FieldNode:
		root = &parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}
		keys = n.Ident
	case *parse.VariableNode:
		root = &parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:1]}
		keys = n.Ident[1:]
	default:
		return arg
	}
	cmd := call("optional", arg.Position())
	cmd.Args = append(cmd.Args, root)
	for _, key := range keys {
		cmd.Args = append(cmd.Args, &parse.StringNode{NodeType: parse.NodeString, Pos: cmd.Pos, Quoted: strconv.Quote(key), Text: key})
	}
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: cmd.Pos, Cmds: []*parse.CommandNode{cmd}}
}

func call(function string, at parse.Pos) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{parse.NewIdentifier(function).SetPos(at)}}
}

func optional(v any, keys ...string) any {
	for _, key := range keys {
		m := reflect.ValueOf(v)
		if m.Kind() != reflect.Map || !m.MapIndex(reflect.ValueOf(key)).IsValid() {
			return nil
		}
		v = m.MapIndex(reflect.ValueOf(key)).Interface()
	}
	return v
}

func required(v any) (any, error) {
	if v == nil {
		return nil, errors.New("the value is missing or null")
	}
	return v, nil
}
