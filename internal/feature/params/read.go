package params

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shellsyntax"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed check_pipeline.sh
var scripts embed.FS

var checkPipelineWords = shscript.Words(shscript.Load(scripts, "check_pipeline.sh"))

const (
	factsTimeout = time.Minute
	maxFactBytes = 1 << 20
)

// A factCommand is a shell command that prints a fact on the host. For a list, it prints one item on each line.
type factCommand struct {
	name, command string
	list          bool
}

// shellWords returns the shell words that run the command. A pipeline is run through check_pipeline.sh,
// which detects a failure in a command other than the last.
func (c factCommand) shellWords() string {
	if shellsyntax.EndsInPipeline(c.command) {
		return checkPipelineWords + " " + shellescape.Quote(c.command)
	}
	return shellescape.QuoteCommand([]string{"sh", "-c", c.command})
}

var factNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// FactKeys are the keys allowed in a fact that is defined as a map.
var FactKeys = []string{"command", "list"}

// decodeFact decodes one entry of the section "facts".
func decodeFact(dec *yamlfile.Decoder, d *tree.Node) factCommand {
	isReserved := slices.Contains(builtInFacts(), d.Key) && !slices.Contains(redefinableFacts, d.Key)
	if isReserved || d.Key == configSource || !factNamePattern.MatchString(d.Key) {
		dec.Fail(d, "%q cannot name a fact: it is built in, or is not letters, digits and _", d.Key)
	}
	if d.Kind != tree.Map {
		return factCommand{name: d.Key, command: dec.String(d)}
	}
	dec.Keys(d, FactKeys...)
	if d.Get("command") == nil {
		dec.Fail(d, "the fact %s needs a command", d.Key)
	}
	return factCommand{name: d.Key, command: dec.String(d.Get("command")), list: dec.Bool(d.Get("list"))}
}

func builtInFacts() []string {
	return slices.Concat(roster.FactNames(), roster.SystemFacts(), []string{"id"})
}

// ReadFromHost reads the host's own facts with a single command, and returns a copy of f that includes them.
func (f Facts) ReadFromHost(ctx context.Context, conn *sshrun.Conn, as sshrun.As) (Facts, error) {
	separator := rand.Text()
	readCtx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	out := capped.Strict{Limit: maxFactBytes, OnFull: cancel}
	err := conn.Run(readCtx, sshrun.Command{
		Line:   factsScript(slices.Concat(systemCommands, f.customFacts), separator),
		Sh:     true,
		As:     as,
		Stdout: &out,
		Stderr: io.Discard,
	})
	if out.Full {
		return Facts{}, errors.New("reading facts: the facts are past the limit of 1 MiB")
	}
	timedOut := readCtx.Err() != nil && ctx.Err() == nil
	if err != nil && timedOut {
		return Facts{}, fmt.Errorf("reading facts took longer than its limit of a minute, "+
			"which --timeout does not raise: %w", err)
	}
	if err == nil {
		f.Read, f.Failed, err = parseFacts(string(out.Bytes), separator, f.customFacts)
	}
	if err != nil {
		return Facts{}, fmt.Errorf("reading facts: %w", err)
	}
	return f, nil
}

// factsScript returns a script that prints the output of each command between two separator lines.
// A command that succeeds always prints at least a newline, so a completely empty section means that it failed.
func factsScript(commands []factCommand, separator string) string {
	var script strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&script, "echo %s; v=$(%s 2>/dev/null </dev/null) && printf '%%s\\n' \"$v\"; ",
			separator, c.shellWords())
	}
	return script.String() + "echo " + separator
}

// parseFacts parses the output of factsScript for systemCommands followed by custom. A fact is unset
// if its command failed. It is also unset if its command printed nothing, unless the fact is a list.
func parseFacts(output, separator string, custom []factCommand) (read map[string][]string, failed []string, _ error) {
	output = strings.ReplaceAll(output, "\r\n", "\n") // a terminal ends lines with CRLF
	sections := strings.Split(output, separator+"\n")
	if len(sections) != len(systemCommands)+len(custom)+2 {
		return nil, nil, errors.New("the host's answer is incomplete")
	}
	sections = sections[1:] // skip anything that was printed before the first separator
	systemOutputs := map[string]string{}
	for i, c := range systemCommands {
		systemOutputs[c.name] = strings.TrimSpace(sections[i])
	}
	read = map[string][]string{}
	for name, value := range deriveSystemFacts(systemOutputs) {
		if value != "" {
			read[name] = []string{value}
		}
	}
	for i, c := range custom {
		delete(read, c.name) // a custom fact hides a system fact of the same name
		switch section := sections[len(systemCommands)+i]; {
		case section == "":
			failed = append(failed, c.name)
		case c.list:
			read[c.name] = nonBlankLines(section)
		case strings.TrimSpace(section) != "":
			read[c.name] = []string{strings.TrimSpace(section)}
		}
	}
	return read, failed, nil
}

func nonBlankLines(text string) []string {
	lines := []string{} // toJson would write a nil slice as null
	for line := range strings.Lines(text) {
		if item := strings.TrimSpace(line); item != "" {
			lines = append(lines, item)
		}
	}
	return lines
}
