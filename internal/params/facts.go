package params

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// Facts are a host's own, and those read from it.
type Facts struct {
	Host *roster.Host
	// Read is nil until the host has been asked.
	Read map[string]string

	commands []factCommand
}

// redefinable are the cloud's facts whose names a config could already use for its own. Its own then hide them.
var redefinable = []string{"launched", "subnet", "security_group", "network_tag", "arch", "lifecycle", "scaling_group", "key_name", "identity"}

// listed returns a fact that needs no login.
func (f Facts) listed(name string) []string {
	if slices.ContainsFunc(f.commands, func(c factCommand) bool { return c.name == name }) {
		return nil
	}
	return f.Host.Fact(name)
}

// Get returns the values of a fact. "id" is the bare name, as in Salt's formulas.
func (f Facts) Get(name string) []string {
	if value, ok := f.Read[name]; ok {
		return []string{value}
	}
	if isName(name) {
		return []string{f.Host.SharedName()}
	}
	return f.listed(name)
}

func isName(fact string) bool { return fact == "id" || fact == "name" }

// idsAmong returns the words that mean the host by its instance id, the most specific last.
// Wherever the host's name is looked up, these are too. For any other fact there are none.
func (f Facts) idsAmong(fact string, words *target.Words) []string {
	if !isName(fact) {
		return nil
	}
	return slices.DeleteFunc(words.Meaning(f.Host), func(word string) bool { return word == f.Host.SharedName() })
}

// Map returns every fact, for a template.
func (f Facts) Map() map[string]any {
	tags := map[string]any{} // not of strings, so that index gives nil for a missing tag
	if in := f.Host.Instance; in != nil {
		for key, value := range in.Tags {
			tags[key] = value
		}
	}
	m := map[string]any{"id": f.Host.SharedName(), "tag": tags, "tags": tags}
	for _, name := range roster.FactNames() {
		if values := f.listed(name); roster.IsListFact(name) {
			m[name] = append([]string{}, values...)
		} else if len(values) > 0 {
			m[name] = values[0]
		}
	}
	for name, value := range f.Read {
		m[name] = value
	}
	return m
}

type factCommand struct{ name, command string }

var factName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

const (
	factsTimeout = time.Minute
	maxFactBytes = 1 << 20
)

// ReadFacts asks a host for its facts, in one command. A fact whose command fails or prints nothing is unset.
func (s *Store) ReadFacts(ctx context.Context, conn *sshrun.Conn, h *roster.Host, as sshrun.As) (Facts, error) {
	commands := slices.Concat(osCommands, s.commands)
	// Each answer follows a line that no command can guess.
	mark := rand.Text()
	var script strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&script, "echo %s; v=$(sh -c %s 2>/dev/null </dev/null) && printf '%%s\\n' \"$v\"; ", mark, shellescape.Quote(c.command))
	}
	ctx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	var out limitedBuffer
	err := conn.Run(ctx, sshrun.Command{Line: script.String() + "echo " + mark, Sh: true, As: as, Stdout: &out, Stderr: io.Discard})
	answers := strings.Split(out.String(), mark)
	if err == nil && len(answers) != len(commands)+2 {
		err = errors.New("the host's answer is incomplete")
	}
	if err != nil {
		return Facts{}, fmt.Errorf("reading facts: %w", err)
	}
	read := map[string]string{}
	for i, c := range commands {
		read[c.name] = strings.TrimSpace(answers[i+1])
	}
	deriveOS(read)
	maps.DeleteFunc(read, func(name, value string) bool { return value == "" || !factName.MatchString(name) })
	return Facts{h, read, s.commands}, nil
}

type limitedBuffer struct{ bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxFactBytes {
		return 0, errors.New("the facts are past the limit of 1 MiB")
	}
	return b.Buffer.Write(p)
}
