package tasks

import (
	"fmt"
	"reflect"
	"slices"
	"text/template/parse"
)

// index replaces the built-in function, which gives nil for a missing key. A mistyped
// key in {{ range index .vars "users" }} would then write an empty file.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		next, found := element(item, key)
		if !found {
			return nil, fmt.Errorf("there is no entry for the key %#v", key)
		}
		item = next
	}
	return item, nil
}

// optionalIndex is index for a place where a missing key is expected.
func optionalIndex(item any, keys ...any) any {
	value, _ := index(item, keys...)
	return value
}

func element(item, key any) (value any, found bool) {
	v := reflect.ValueOf(item)
	k := reflect.ValueOf(key)
	switch v.Kind() {
	case reflect.Map:
		if entry := v.MapIndex(reflect.ValueOf(fmt.Sprint(key))); entry.IsValid() {
			return entry.Interface(), true
		}
	case reflect.Slice, reflect.String:
		if k.CanInt() && k.Int() >= 0 && k.Int() < int64(v.Len()) {
			return v.Index(int(k.Int())).Interface(), true
		}
	}
	return nil, false
}

// relaxIndexes turns index into optionalIndex where the template tests its result: in the
// condition of "if" or "with", in what goes to "default" or "or", and in a variable that is used there.
func relaxIndexes(root parse.Node) {
	r := relaxer{tested: map[string]bool{}}
	r.visit(root, false)
	r.visit(root, false) // the first pass has found the variables
}

type relaxer struct{ tested map[string]bool }

func (r relaxer) visit(node parse.Node, isTested bool) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				r.visit(child, false)
			}
		}
	case *parse.ActionNode:
		r.visit(n.Pipe, len(n.Pipe.Decl) == 1 && r.tested[n.Pipe.Decl[0].Ident[0]])
	case *parse.IfNode:
		r.visitBranch(&n.BranchNode, true)
	case *parse.WithNode:
		r.visitBranch(&n.BranchNode, true)
	case *parse.RangeNode:
		r.visitBranch(&n.BranchNode, false)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			r.visit(n.Pipe, false)
		}
	case *parse.ChainNode:
		r.visit(n.Node, isTested)
	case *parse.PipeNode:
		r.visitPipe(n, isTested)
	case *parse.VariableNode:
		r.tested[n.Ident[0]] = r.tested[n.Ident[0]] || isTested
	case *parse.IdentifierNode:
		if isTested && n.Ident == "index" {
			n.Ident = "optionalIndex"
		}
	}
}

func (r relaxer) visitBranch(b *parse.BranchNode, testsPipe bool) {
	r.visit(b.Pipe, testsPipe)
	r.visit(b.List, false)
	r.visit(b.ElseList, false)
}

// visitPipe goes from the last command to the first, because each gets the one before it as its last argument.
func (r relaxer) visitPipe(pipe *parse.PipeNode, isTested bool) {
	for i, cmd := range slices.Backward(pipe.Cmds) {
		function := cmd.Args[0].String()
		r.visit(cmd.Args[0], isTested)
		last := len(cmd.Args) - 1
		if i > 0 {
			last++
		}
		for j := 1; j < len(cmd.Args); j++ {
			r.visit(cmd.Args[j], testsArgument(function, j == last, isTested))
		}
		isTested = testsArgument(function, true, isTested)
	}
}

// testsArgument reports whether a function can do without one of its arguments. isTested says that of its own result.
func testsArgument(function string, isLast, isTested bool) bool {
	switch function {
	case "default":
		return isLast || isTested
	case "or":
		return !isLast || isTested
	case "and", "not", "eq", "ne", "index", "optionalIndex":
		return isTested
	}
	return false
}
