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
	parserMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	jinjaOpener   = regexp.MustCompile(`\{[{%#]`)
	riskyValue    = regexp.MustCompile("(:|-)\\s+[*&!%@`|>]")
)

const jinjaMessage = "this line needs Jinja, which roster does not run; render the file first"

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
	const longestSearched = 1 << 20 // finding the line parses the text many times
	if len(text) <= longestSearched {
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
		return at.Errorf("this line or the one above holds a no-break space, as text pasted from a web page may; retype its spaces")
	case bytes.HasPrefix(line, []byte("```")):
		return at.Errorf("this line is a Markdown fence; remove it")
	case strings.HasPrefix(problem, "unknown anchor"): // the parser's message would quote the value
		return at.Errorf("a value starts with * and names no anchor; put it in quotes")
	case riskyValue.Match(line):
		return at.Errorf("a value starts with a character that YAML reserves; put it in quotes")
	}
	return at.Errorf("not valid YAML: %s; check the indentation and quotes", problem)
}

// failingLine finds the first line by which the error has happened. The parser
// itself names the start of the enclosing block, or no line at all.
func failingLine(lines [][]byte, want error) int {
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == want.Error()
	})
}

// CheckRenderer refuses a file that Salt would pass through Jinja, or another
// renderer, with some effect. Such a file may well be valid YAML, and wrong.
func CheckRenderer(name string, text []byte, wayOut string) error {
	at := tree.Origin{File: name}
	for line := range bytes.Lines(text) {
		at.Line++
		line = bytes.TrimSpace(line)
		if shebang, ok := bytes.CutPrefix(line, []byte("#!")); ok && at.Line == 1 && !bytes.HasPrefix(shebang, []byte("/")) {
			switch strings.Join(strings.Fields(string(shebang)), "") {
			case "yaml", "json":
				return nil
			case "jinja|yaml", "jinja|json":
			default:
				return at.Errorf("this file needs one of Salt's renderers, which roster does not run; %s", wayOut)
			}
		}
		// An expression in a comment changes only the comment; a statement may change anything.
		harmless := bytes.HasPrefix(line, []byte("#")) && !bytes.Contains(line, []byte("{%"))
		if !harmless && jinjaOpener.Match(line) {
			return at.Errorf("this line needs Jinja, which roster does not run; %s", wayOut)
		}
	}
	return nil
}
