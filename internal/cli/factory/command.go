package factory

import (
	"cmp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
)

// This file builds the command lines that messages suggest.

// Command returns a command line of roster that uses the same config and state as this one.
// If config is not "", it uses that config instead.
func (f *Factory) Command(config string, args ...string) string {
	words := append([]string{"roster"}, args...)
	addIf := func(value, flag string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	if f.Flags.Demo {
		words = append(words, "--demo")
	}
	addIf(cmp.Or(config, f.Flags.Config), "--config")
	addIf(f.Flags.RosterFile, "--roster-file")
	addIf(f.Flags.Access.Options.StateDir, "--state-dir")
	addIf(f.Flags.Access.Options.State, "--state")
	return shellescape.QuoteCommand(words)
}

// ResumeCommand returns the command line that resumes a run. It includes the flags that the journal does not store.
func (f *Factory) ResumeCommand(id string, s *spec.Spec) string {
	stateDir := f.Flags.Access.Options.StateDir
	if f.Flags.Demo && stateDir == "" {
		return "the demo keeps its runs only if it is given --state-dir DIR"
	}
	words := []string{f.Command("", "resume", id)}
	addIf := func(wanted bool, more ...string) {
		if wanted {
			words = append(words, more...)
		}
	}
	addIf(s.Work.CommandOrZero().Stdin, "--stdin")
	addIf(s.Access.AskPassword, "--ask-pass")
	addIf(s.Sudo.AskPassword, "--ask-sudo-pass")
	if s.Work.Job != "" || s.Work.FromJob != "" { // its env and vars are read from the config again
		return strings.Join(words, " ")
	}
	for _, key := range s.Work.CommandOrZero().Env {
		words = append(words, "--env", key)
	}
	for _, path := range s.Work.ApplyOrZero().Vars {
		words = append(words, "--var", shellescape.Quote(path)+`="${`+roster.KeyedName(path)+`:?}"`)
	}
	return strings.Join(words, " ")
}
