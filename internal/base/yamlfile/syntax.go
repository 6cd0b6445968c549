package yamlfile

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

var (
	parserMessage          = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	jinjaOpener            = regexp.MustCompile(`\{[{%#]`)
	reservedFirstCharacter = regexp.MustCompile("(:|-)\\s+[*&!%@`|>]")
)

const jinjaMessage = "this line needs Jinja, which roster does not run; render the file first"

// syntaxError turns an error of the YAML parser into one that names the right line and the likely cause.
func syntaxError(name string, text []byte, err error) error {
	at := tree.Origin{File: name}
	problem := err.Error()
	if m := parserMessage.FindStringSubmatch(problem); m != nil {
		at.Line, _ = strconv.Atoi(m[1])
		problem = m[2]
	}
	if strings.HasPrefix(problem, "exceeded max depth") {
		return at.Errorf("%w", errTooDeep)
	}
	var line, previous []byte
	const maxSearchSize = 1 << 20 // finding the line parses the text many times
	if len(text) <= maxSearchSize {
		lines := bytes.SplitAfter(text, []byte("\n"))
		at.Line = failingLine(lines, err)
		line = lines[at.Line-1]
		previous = lines[max(at.Line-2, 0)]
	}
	indent := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
	switch {
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		return at.Errorf("the text is not UTF-8, or holds a control character; save the file as UTF-8")
	case jinjaOpener.Match(line):
		return at.Errorf(jinjaMessage)
	case bytes.ContainsRune(indent, '\t'):
		return at.Errorf("a tab indents this line; YAML takes only spaces")
	case bytes.ContainsRune(line, '\u00a0') || bytes.ContainsRune(previous, '\u00a0'):
		return at.Errorf("this line or the one above holds a no-break space, " +
			"as text pasted from a web page may; retype its spaces")
	case bytes.HasPrefix(line, []byte("```")):
		return at.Errorf("this line is a Markdown fence; remove it")
	case strings.HasPrefix(problem, "unknown anchor"): // the parser's message would quote what may be a secret
		return at.Errorf("a value starts with * and names no anchor; put it in quotes")
	case reservedFirstCharacter.Match(line):
		return at.Errorf("a value starts with a character that YAML reserves; put it in quotes")
	}
	return at.Errorf("not valid YAML: %s; check the indentation and quotes", problem)
}

// failingLine returns the line that causes the error want, by searching for the shortest prefix of the file that fails
// in the same way. The parser's own message names the start of the enclosing block, or no line at all.
func failingLine(lines [][]byte, want error) int {
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == want.Error()
	})
}

// CheckRenderer refuses a file that Salt would change by rendering it with Jinja or another renderer. Such a file may
// be valid YAML and still mean something else when it is not rendered. advice ends the error message.
func CheckRenderer(name string, text []byte, advice string) error {
	at := tree.Origin{File: name}
	for line := range bytes.Lines(text) {
		at.Line++
		line = bytes.TrimSpace(line)
		// A first line such as "#!jinja|yaml" names Salt's renderers. "#!/bin/sh" does not.
		renderers, isShebang := bytes.CutPrefix(line, []byte("#!"))
		if isShebang && at.Line == 1 && !bytes.HasPrefix(renderers, []byte("/")) {
			switch strings.Join(strings.Fields(string(renderers)), "") {
			case "yaml", "json":
				return nil
			case "jinja|yaml", "jinja|json":
			default:
				return at.Errorf("this file needs one of Salt's renderers, which roster does not run; %s", advice)
			}
		}
		// A Jinja expression in a comment changes only the comment, but a statement may change anything.
		harmless := bytes.HasPrefix(line, []byte("#")) && !bytes.Contains(line, []byte("{%"))
		if !harmless && jinjaOpener.Match(line) {
			return at.Errorf("this line needs Jinja, which roster does not run; %s", advice)
		}
	}
	return nil
}
