package cli

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A request is a command as the journal keeps it, so that resume can give it again. It is
// a stored format. Flags stay valid from one release to the next, so they are kept as they were typed.
type request struct {
	Command string `json:"command"`
	// Flags are each --NAME=VALUE. Args follow them, with any "--".
	Flags []escape.Exact `json:"flags,omitempty"`
	Args  []escape.Exact `json:"args"`
	// Dir is the folder that hooks run in, and that local paths start at.
	Dir    escape.Exact `json:"dir"`
	Script []byte       `json:"script,omitempty"`
	// Env and Vars hold the keys of --env and --var, without their values. Again names the
	// secretFlags that were given. The user must give all of these again to resume.
	Env   []string `json:"env,omitempty"`
	Vars  []string `json:"vars,omitempty"`
	Again []string `json:"again,omitempty"`
}

var (
	// fleetFlags are not stored, because resume needs them before it can find the journal.
	fleetFlags = []string{"demo", "config", "roster-file", "state-dir"}
	// secretFlags stand for a password or for input.
	secretFlags = []string{"stdin", "ask-pass", "ask-sudo-pass"}
	// passingFlags are not stored either. They affect only this call or, as --env and --var do, may hold secrets.
	passingFlags = []string{"env", "var", "no-stdin", "verbose", "quiet", "yes", "limit", "require-all", "fold", "diff", "json", "out-dir", "max-output"}
)

// record describes the runner's command for the journal.
func (r *runner) record(w *workspace, j job) (*fleet.Record, error) {
	dir, err := os.Getwd()
	if err != nil {
		dir = "/" // it has been removed, so nothing in it is needed
	}
	flags := r.cmd.Flags()
	q := request{Command: r.cmd.Name(), Dir: escape.Exact(dir), Script: j.script}
	record := &fleet.Record{Target: w.target, Work: j.what}
	q.Env, _ = keysAndValues(flags, "env")
	q.Vars, record.Secrets = keysAndValues(flags, "var")
	record.Secrets = append(record.Secrets, j.secrets...)
	for _, entry := range j.env {
		_, value, _ := strings.Cut(entry, "=")
		record.Secrets = append(record.Secrets, value)
	}
	q.addFlags(flags)
	for i, arg := range flags.Args() {
		if i == flags.ArgsLenAtDash() {
			q.Args = append(q.Args, "--")
		}
		q.Args = append(q.Args, escape.Exact(arg))
	}
	if j.amend != nil {
		j.amend(&q)
	}
	record.Request, err = json.Marshal(q)
	return record, err
}

// addFlags keeps those of the given flags that resume is to give again.
func (q *request) addFlags(flags *pflag.FlagSet) {
	flags.Visit(func(f *pflag.Flag) {
		switch {
		case slices.Contains(secretFlags, f.Name) && f.Value.String() == "true":
			q.Again = append(q.Again, f.Name)
		case !slices.Contains(slices.Concat(fleetFlags, secretFlags, passingFlags), f.Name):
			q.Flags = append(q.Flags, typed(f)...)
		}
	})
}

// keysAndValues splits what a flag of the form KEY=VALUE was given. A flag that the command lacks was given nothing.
func keysAndValues(flags *pflag.FlagSet, name string) (keys, values []string) {
	if f := flags.Lookup(name); f != nil {
		for _, entry := range valuesOf(f) {
			key, value, _ := strings.Cut(entry, "=")
			keys, values = append(keys, key), append(values, value)
		}
	}
	return keys, values
}

// typed returns the words that give a flag its value, from any folder.
func typed(f *pflag.Flag) (words []escape.Exact) {
	for _, value := range valuesOf(f) {
		if f.Name == "map" || f.Name == "priv" && value != roster.AgentOnly {
			value = paths.Abs(value)
		}
		words = append(words, escape.Exact("--"+f.Name+"="+value))
	}
	return words
}

func valuesOf(f *pflag.Flag) []string {
	if list, ok := f.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{units.Spelling(f.Value)}
}

// resumeCommand returns what to type to resume a run that was begun with these flags.
func (o *opener) resumeCommand(flags *pflag.FlagSet, id string) string {
	words := []string{"roster", "resume", id}
	if o.flags.demo && !flags.Changed("state-dir") {
		return "the demo keeps its runs only if it is given --state-dir DIR"
	}
	for _, name := range slices.Concat(fleetFlags, secretFlags) {
		switch f := flags.Lookup(name); {
		case f == nil || !f.Changed || f.Value.String() == "false":
		case f.Value.Type() == "bool":
			words = append(words, "--"+name)
		default:
			words = append(words, "--"+name, shellescape.Quote(f.Value.String()))
		}
	}
	env, _ := keysAndValues(flags, "env")
	for _, key := range env {
		words = append(words, "--env", key)
	}
	vars, _ := keysAndValues(flags, "var")
	for _, path := range vars {
		words = append(words, "--var", shellescape.Quote(path)+`="${`+roster.KeyedName(path)+`:?}"`)
	}
	return strings.Join(words, " ")
}
