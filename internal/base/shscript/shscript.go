// Package shscript prepares the embedded .sh files that roster runs on hosts.
package shscript

import (
	"io/fs"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Load returns the named files of an embedded folder as one script, without comments, blank lines or indentation.
// A command's length is limited: Dropbear takes 9,000 bytes. No string in a script may span several lines.
func Load(files fs.FS, names ...string) string {
	var lines []string
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			panic(err) // the file is embedded, so the name is a mistake in the program
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// WithArgs returns a script that runs script with args as $1, $2 and so on.
func WithArgs(script string, args ...string) string {
	return "set -- " + shellescape.QuoteCommand(args) + "\n" + script
}

// Words returns the words of sh that run script in a new shell. Words that are added after them become its arguments.
func Words(script string) string { return shellescape.QuoteCommand([]string{"sh", "-c", script, "sh"}) }
