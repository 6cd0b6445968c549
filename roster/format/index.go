package format

import (
	"bytes"
	"regexp"
	"strconv"
)

// A layout says how to find each host in a file that Write produced.
type layout struct {
	format Format
	header string
	// hostStart matches the first line of a host, and captures its name.
	hostStart *regexp.Regexp
	// endLine is the line that follows the last host, if there is one.
	endLine string
}

// quotedName captures a double-quoted string, with its quotes.
const quotedName = `("(?:[^"\\]|\\.)*")`

var layouts = []layout{
	{
		format:    Salt,
		header:    saltHeader,
		hostStart: regexp.MustCompile(`^(?:\? )?` + quotedName),
		endLine:   "{}\n",
	},
	{
		format:    Ansible,
		header:    ansibleHeader,
		hostStart: regexp.MustCompile(`^    (?:\? )?` + quotedName),
		endLine:   "  children:\n",
	},
	{
		format:    SSHConfig,
		header:    sshConfigHeader,
		hostStart: regexp.MustCompile(`^Host (\S+)`),
	},
	{
		format:    JSON,
		header:    jsonHeader,
		hostStart: regexp.MustCompile(`^\{"name":` + quotedName),
		endLine:   "]}\n",
	},
}

// Detect returns the format of a file that [Write] produced, or "" for any other file.
func Detect(content []byte) Format {
	for _, layout := range layouts {
		if bytes.HasPrefix(content, []byte(layout.header)) {
			return layout.format
		}
	}
	return ""
}

// Index returns the text of each host, by name, in a file of any format that
// [Write] produced. It reports false for any other file.
func Index(content []byte) (hosts map[string][]byte, ok bool) {
	for _, layout := range layouts {
		if body, ok := bytes.CutPrefix(content, []byte(layout.header)); ok {
			return layout.splitHosts(body), true
		}
	}
	return nil, false
}

// splitHosts returns the text of each host, by name. body is the part of a file after its header.
func (l layout) splitHosts(body []byte) map[string][]byte {
	hosts := map[string][]byte{}
	name := ""
	start := 0
	offset := 0
	for line := range bytes.Lines(body) {
		if string(line) == l.endLine {
			break
		}
		if m := l.hostStart.FindSubmatch(line); m != nil {
			name = string(m[1])
			start = offset
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
		}
		offset += len(line)
		if name != "" {
			hosts[name] = bytes.TrimRight(body[start:offset], ",\n")
		}
	}
	return hosts
}
