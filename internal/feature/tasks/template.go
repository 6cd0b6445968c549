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

var templateFuncs = template.FuncMap{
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

// A renderer is a template in which a missing value is an error, unless the value is passed directly to "default".
// The function "index" has more exceptions: see relaxIndexes.
type renderer struct{ template *template.Template }

func newRenderer(name, source string) (*renderer, error) {
	t, err := template.New(name).Funcs(templateFuncs).Option("missingkey=error").Parse(source)
	if err != nil {
		return nil, templateError(err)
	}
	for _, defined := range t.Templates() {
		relaxIndexes(defined.Root)
		rewriteMissing(defined.Root)
	}
	return &renderer{t}, nil
}

func (r *renderer) render(data map[string]any) ([]byte, error) {
	var out bytes.Buffer
	err := r.template.Execute(&out, data)
	return out.Bytes(), templateError(err)
}

// templateError shortens an error from text/template, so that the message starts with the file and line.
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

// rewriteMissing changes how a parsed template treats missing values. On its own, text/template either fails
// on every missing key, which makes "default" useless, or prints "<no value>". So each printed value is
// piped through "required", and each field that is passed to "default" is looked up with "optional".
func rewriteMissing(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				rewriteMissing(child)
			}
		}
	case *parse.ActionNode:
		rewriteMissing(n.Pipe)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, callNode("required", n.Pos))
		}
	case *parse.IfNode:
		rewriteBranch(&n.BranchNode)
	case *parse.RangeNode:
		rewriteBranch(&n.BranchNode)
	case *parse.WithNode:
		rewriteBranch(&n.BranchNode)
	case *parse.PipeNode:
		for i, cmd := range n.Cmds {
			pipedToDefault := len(cmd.Args) == 1 && i+1 < len(n.Cmds) && isDefault(n.Cmds[i+1])
			feedsDefault := isDefault(cmd) || pipedToDefault
			for j, arg := range cmd.Args {
				rewriteMissing(arg)
				if feedsDefault {
					cmd.Args[j] = makeOptional(arg)
				}
			}
		}
	}
}

func rewriteBranch(b *parse.BranchNode) {
	rewriteMissing(b.Pipe)
	rewriteMissing(b.List)
	rewriteMissing(b.ElseList)
}

func isDefault(cmd *parse.CommandNode) bool { return cmd.Args[0].String() == "default" }

// makeOptional turns .a.b into (optional . "a" "b").
func makeOptional(arg parse.Node) parse.Node {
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
	cmd := callNode("optional", arg.Position())
	cmd.Args = append(cmd.Args, root)
	for _, key := range keys {
		literal := &parse.StringNode{NodeType: parse.NodeString, Pos: cmd.Pos, Quoted: strconv.Quote(key), Text: key}
		cmd.Args = append(cmd.Args, literal)
	}
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: cmd.Pos, Cmds: []*parse.CommandNode{cmd}}
}

func callNode(function string, pos parse.Pos) *parse.CommandNode {
	name := parse.NewIdentifier(function).SetPos(pos)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{name}}
}

// optional follows keys through nested maps, and returns nil if a key is missing.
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
