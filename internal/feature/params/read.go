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

var checkPipeline = shscript.Words(shscript.Load(scripts, "check_pipeline.sh"))

const (
	factsTimeout = time.Minute
	maxFactBytes = 1 << 20
)

// A factCommand prints a fact on the host. If the fact is a list, it prints an item on each line.
type factCommand struct {
	name, command string
	list          bool
}

// words returns the words of sh that run the command.
func (c factCommand) words() string {
	if shellsyntax.EndsInPipeline(c.command) {
		return checkPipeline + " " + shellescape.Quote(c.command)
	}
	return shellescape.QuoteCommand([]string{"sh", "-c", c.command})
}

var factName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// FactKeys are those of a fact that is written as a map.
var FactKeys = []string{"command", "list"}

// decodeFact reads one entry of the section "facts".
func decodeFact(dec *yamlfile.Decoder, d *tree.Node) factCommand {
	builtIn := slices.Contains(builtInFacts(), d.Key) && !slices.Contains(redefinable, d.Key)
	if builtIn || d.Key == configSource || !factName.MatchString(d.Key) {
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

// Ask returns f with the facts of the host itself, which it reads in one command.
func (f Facts) Ask(ctx context.Context, conn *sshrun.Conn, as sshrun.As) (Facts, error) {
	// A random line separates the answers.
	// A command that passes always gives at least a newline, so a wholly empty answer means that it failed.
	mark := rand.Text()
	var script strings.Builder
	for _, c := range slices.Concat(systemCommands, f.commands) {
		fmt.Fprintf(&script, "echo %s; v=$(%s 2>/dev/null </dev/null) && printf '%%s\\n' \"$v\"; ", mark, c.words())
	}
	outer := ctx
	ctx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	out := capped.Strict{Limit: maxFactBytes}
	err := conn.Run(ctx, sshrun.Command{Line: script.String() + "echo " + mark, Sh: true, As: as, Stdout: &out, Stderr: io.Discard})
	if err != nil && ctx.Err() != nil && outer.Err() == nil {
		return Facts{}, fmt.Errorf("reading facts is past its limit of a minute, which --timeout does not raise: %w", err)
	}
	if out.Full {
		return Facts{}, errors.New("reading facts: the facts are past the limit of 1 MiB")
	}
	if err == nil {
		f.Read, f.Failed, err = parseFacts(string(out.Bytes), mark, f.commands)
	}
	if err != nil {
		return Facts{}, fmt.Errorf("reading facts: %w", err)
	}
	return f, nil
}

// parseFacts reads the answers of systemCommands and then of commands. A fact whose
// command failed is unset. So is one whose command printed nothing, unless it is a list.
func parseFacts(output, mark string, commands []factCommand) (read map[string][]string, failed []string, _ error) {
	answers := strings.Split(strings.ReplaceAll(output, "\r\n", "\n"), mark+"\n") // a terminal ends lines with both
	if len(answers) != len(systemCommands)+len(commands)+2 {
		return nil, nil, errors.New("the host's answer is incomplete")
	}
	system := map[string]string{}
	for i, c := range systemCommands {
		system[c.name] = strings.TrimSpace(answers[1+i])
	}
	read = map[string][]string{}
	for name, value := range deriveSystem(system) {
		if value != "" {
			read[name] = []string{value}
		}
	}
	for i, c := range commands {
		delete(read, c.name)
		switch answer := answers[1+len(systemCommands)+i]; {
		case answer == "":
			failed = append(failed, c.name)
		case c.list:
			read[c.name] = nonBlankLines(answer)
		case strings.TrimSpace(answer) != "":
			read[c.name] = []string{strings.TrimSpace(answer)}
		}
	}
	return read, failed, nil
}

func nonBlankLines(text string) []string {
	lines := []string{} // not nil, which toJson would write as null
	for line := range strings.Lines(text) {
		if item := strings.TrimSpace(line); item != "" {
			lines = append(lines, item)
		}
	}
	return lines
}
