package format

import (
	"bytes"
	"regexp"
	"strconv"
)

// layouts say how to find each host in a file that Write produced.
var layouts = []struct {
	format Format
	header string
	start  *regexp.Regexp // of a host's first line; captures its name
	end    string         // the line after the last host
}{
	{Salt, saltHeader, regexp.MustCompile(`^(?:\? )?("(?:[^"\\]|\\.)*")`), "{}\n"},
	{Ansible, ansibleHeader, regexp.MustCompile(`^    (?:\? )?("(?:[^"\\]|\\.)*")`), "  children:\n"},
	{SSHConfig, sshConfigHeader, regexp.MustCompile(`^Host (\S+)`), ""},
	{JSON, jsonHeader, regexp.MustCompile(`^\{"name":("(?:[^"\\]|\\.)*")`), "]}\n"},
}

// Of returns the format of a file that [Write] produced, or "" for any other file.
func Of(content []byte) Format {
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
		body, ok := bytes.CutPrefix(content, []byte(layout.header))
		if !ok {
			continue
		}
		hosts = map[string][]byte{}
		name := ""
		start := 0
		offset := 0
		for line := range bytes.Lines(body) {
			if string(line) == layout.end {
				break
			}
			if m := layout.start.FindSubmatch(line); m != nil {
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
		return hosts, true
	}
	return nil, false
}
