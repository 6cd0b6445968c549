// Package job reads jobs from the config: runs that are saved under a name.
//
// A job's keys are named after the flags of run, put, apply and patch, and it decodes into the same spec as those flags.
// The entries of a schedule have the same keys.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
)

// A Definition is a job as its file gives it.
type Definition struct {
	Name string
	// Spec is the run. Its Dir is the folder of the job's file.
	Spec spec.Spec
	// Input holds the values of env and vars, which are never stored with a run.
	Input spec.Input
	// Limit and RequireAll narrow the selection, as the flags of those names do.
	Limit      units.Share
	RequireAll bool
	// TargetOrigin is where Spec.Target is written.
	TargetOrigin roster.Origin
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Check returns an error if the job's settings contradict each other.
func (d *Definition) Check() error {
	s := &d.Spec
	if err := s.Rollout.Check(); err != nil {
		return err
	}
	command := s.Work.CommandOrZero()
	hasCommand := !command.IsEmpty()
	applies, puts, patches := s.Work.Apply != nil, s.Work.Put != nil, s.Work.Patch != nil
	switch {
	case !validName.MatchString(d.Name):
		return fmt.Errorf("the job name %q must be letters, digits, '.', '_' and '-'", d.Name)
	case patches && (applies || puts || hasCommand):
		return errors.New("a job with patch cannot also have a command, put or apply")
	case applies && (hasCommand || puts), !applies && !puts && !patches && !hasCommand && !s.Rollout.Reboots():
		return errors.New("a job needs one of a command and apply, or else put, patch or a reboot")
	case command.Durable && !hasCommand:
		return errors.New("durable needs a command or apply")
	case s.Work.IsDurable() && s.Sudo.TTY:
		return errors.New("durable cannot be used with tty: a terminal ends with its connection")
	case s.Access.Raw && s.NeedsShell(d.Input):
		return errors.New("raw sends only the line itself, so it cannot be used with script, env, host_env, durable, " +
			"sudo or a reboot")
	case !applies && len(d.Input.Vars) > 0:
		return errors.New("vars are only for apply")
	case (applies || patches) && s.Work.Command != nil:
		return errors.New("env, host_env and ok_exit are only for a command")
	case d.Limit.Given && d.Limit.N == 0:
		return errors.New("limit cannot be 0")
	case puts:
		return s.Work.Put.CheckSlash()
	}
	return nil
}

// Rule returns the job's target, so that its exclusions can be checked. See [fleet.Query].
func (d *Definition) Rule() roster.Rule {
	return roster.Rule{Target: roster.Setting[string]{Value: d.Spec.Target, Origin: d.TargetOrigin}}
}

// CheckCommand refuses a command or a script that would reboot its host in the middle of a rollout.
func (d *Definition) CheckCommand() error {
	command := d.Spec.Work.CommandOrZero()
	return d.Spec.Rollout.CheckCommand(cmp.Or(string(command.Script), command.Line))
}

// CheckHooks returns an error if the program of a hook is missing.
func (d *Definition) CheckHooks() error {
	settings := d.Spec.Rollout.Texts()
	for _, key := range []string{"before", "after", "on_finish"} {
		if err := hook.Check(settings[key], d.Spec.Dir); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// All returns the jobs under "jobs" in the config, in the order of their names.
func All(c *config.Config) ([]*Definition, error) {
	var dec yamlfile.Decoder
	var all []*Definition
	for _, node := range dec.Map(c.Jobs) {
		all = append(all, decodeNamed(&dec, node))
	}
	slices.SortFunc(all, func(a, b *Definition) int { return natural.Compare(a.Name, b.Name) })
	return all, dec.Err
}

// Find returns the job of a name. A mistake in another job does not matter.
func Find(c *config.Config, name string) (*Definition, error) {
	var dec yamlfile.Decoder
	var names []string
	for _, node := range dec.Map(c.Jobs) {
		if node.Key == name {
			d := decodeNamed(&dec, node)
			return d, dec.Err
		}
		names = append(names, node.Key)
	}
	switch {
	case dec.Err != nil:
		return nil, dec.Err
	case len(names) == 0:
		return nil, fmt.Errorf("there is no job %q: the config has nothing under jobs", name)
	}
	return nil, fmt.Errorf("there is no job %q; %s", name, spelling.Suggest(name, names))
}

func decodeNamed(dec *yamlfile.Decoder, node *tree.Node) *Definition {
	d := Decode(dec, node)
	d.Spec.Work.FromJob = d.Name
	return d
}
