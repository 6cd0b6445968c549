package tasks

import (
	"fmt"
	"reflect"
	"slices"
	"text/template/parse"
)

// index replaces the built-in function, which returns nil for a missing key. With the built-in function,
// a mistyped key in {{ range index .vars "users" }} would silently produce an empty file.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		next, found := lookUp(item, key)
		if !found {
			return nil, fmt.Errorf("there is no entry for the key %#v", key)
		}
		item = next
	}
	return item, nil
}

// optionalIndex is like index, but returns nil for a missing key.
func optionalIndex(item any, keys ...any) any {
	value, _ := index(item, keys...)
	return value
}

func lookUp(item, key any) (value any, found bool) {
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

// relaxIndexes turns index into optionalIndex where the template tests its result: in the condition
// of "if" or "with", in a value passed to "default" or "or", and in a variable that is used in one of these ways.
func relaxIndexes(root parse.Node) {
	r := indexRelaxer{testedVars: map[string]bool{}}
	// A variable is assigned before it is tested, so the first pass finds the tested variables,
	// and the second pass rewrites their assignments.
	r.visit(root, false)
	r.visit(root, false)
}

type indexRelaxer struct{ testedVars map[string]bool }

// visit walks a node. isTested says whether the template tests the node's value, and so expects that it may be missing.
func (r indexRelaxer) visit(node parse.Node, isTested bool) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				r.visit(child, false)
			}
		}
	case *parse.ActionNode:
		assignsTestedVar := len(n.Pipe.Decl) == 1 && r.testedVars[n.Pipe.Decl[0].Ident[0]]
		r.visit(n.Pipe, assignsTestedVar)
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
		if isTested {
			r.testedVars[n.Ident[0]] = true
		}
	case *parse.IdentifierNode:
		if isTested && n.Ident == "index" {
			n.Ident = "optionalIndex"
		}
	}
}

func (r indexRelaxer) visitBranch(b *parse.BranchNode, testsPipe bool) {
	r.visit(b.Pipe, testsPipe)
	r.visit(b.List, false)
	r.visit(b.ElseList, false)
}

// visitPipe goes from the last command to the first, because each command
// receives the previous command's result as its last argument.
func (r indexRelaxer) visitPipe(pipe *parse.PipeNode, isTested bool) {
	for i, cmd := range slices.Backward(pipe.Cmds) {
		function := cmd.Args[0].String()
		r.visit(cmd.Args[0], isTested)
		last := len(cmd.Args) - 1
		if i > 0 {
			last++ // the last argument comes from the pipe
		}
		for j := 1; j < len(cmd.Args); j++ {
			r.visit(cmd.Args[j], testsArgument(function, j == last, isTested))
		}
		isTested = testsArgument(function, true, isTested)
	}
}

// testsArgument reports whether one of a function's arguments may be missing.
// isTested says whether the function's own result is tested.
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
