// Package shellsyntax recognises command lines that would not do what their author expects.
//
// It parses command lines as bash. Anything that does not parse, such as the syntax of tcsh or fish, is ignored.
package shellsyntax

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// statements returns the top-level statements of a script, up to its first syntax error.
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
		all[i] = unquote(word.Parts)
	}
	return all
}

func unquote(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.TrimPrefix(part.Value, `\`))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(unquote(part.Parts))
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
		if len(command.Args) == 0 { // only assignments, as in "A=1 B=2"
			return true
		}
		return len(command.Args) > 1 && slices.Contains([]string{"unset", "setenv", "unsetenv"}, words(command)[0])
	case *syntax.DeclClause:
		// A declaration with an option and no value, such as "export -p", may print variables instead of setting them.
		isOption := func(a *syntax.Assign) bool { return a.Name == nil }
		hasValue := func(a *syntax.Assign) bool { return !a.Naked }
		onlyNames := len(command.Args) > 0 && !slices.ContainsFunc(command.Args, isOption)
		return onlyNames || slices.ContainsFunc(command.Args, hasValue)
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

// EndsInPipeline reports whether a script may take its exit status from a pipeline, which hides the failure of every
// command in the pipeline but the last. "a && b | c" ends in a pipeline, and "a | b || true" does not.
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
