// Package shellsyntax recognises command lines that would not do what their author expects.
//
// It parses them as bash. What cannot be parsed, such as the syntax of tcsh or fish, is not recognised.
package shellsyntax

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// statements returns those that come before any syntax error.
func statements(script string) (all []*syntax.Stmt) {
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if err != nil {
			break
		}
		all = append(all, statement)
	}
	return all
}

// words returns the words of a command without their quotes. An expansion such as $HOME becomes "$".
func words(call *syntax.CallExpr) []string {
	all := make([]string, len(call.Args))
	for i, word := range call.Args {
		all[i] = text(word.Parts)
	}
	return all
}

func text(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.TrimPrefix(part.Value, `\`))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(text(part.Parts))
		default:
			b.WriteString("$")
		}
	}
	return b.String()
}

// OnlySetsVariables reports whether a line does nothing but set or unset
// variables, as "D=cache" and "export D=cache" do.
func OnlySetsVariables(line string) bool {
	all := statements(line)
	return len(all) > 0 && !slices.ContainsFunc(all, func(s *syntax.Stmt) bool { return !setsVariables(s) })
}

func setsVariables(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return setsVariables(command.X) && setsVariables(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) == 0 || len(command.Args) > 1 && slices.Contains([]string{"unset", "setenv", "unsetenv"}, words(command)[0])
	case *syntax.DeclClause:
		// With an option, as in "export -p", it may print instead.
		isOption := func(a *syntax.Assign) bool { return a.Name == nil }
		hasValue := func(a *syntax.Assign) bool { return !a.Naked }
		return slices.ContainsFunc(command.Args, hasValue) || len(command.Args) > 0 && !slices.ContainsFunc(command.Args, isOption)
	}
	return false
}

// ChangesFolder reports whether one of the commands of a line is cd, outside any subshell or pipeline.
func ChangesFolder(line string) bool { return slices.ContainsFunc(statements(line), changesFolder) }

func changesFolder(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return !isPipe(command) && (changesFolder(command.X) || changesFolder(command.Y))
	case *syntax.CallExpr:
		return len(command.Args) > 0 && words(command)[0] == "cd"
	}
	return false
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

// EndsInPipeline reports whether the exit status of a script can be that of a pipeline, which hides a failure in its
// earlier commands. "a | b || true" does not end in one.
func EndsInPipeline(script string) bool {
	all := statements(script)
	if len(all) == 0 {
		return false
	}
	last, isList := all[len(all)-1].Cmd.(*syntax.BinaryCmd)
	for isList && !isPipe(last) {
		last, isList = last.Y.Cmd.(*syntax.BinaryCmd)
	}
	return isList
}
