package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/journal"
)

// An oldRequest is the command line that started a run. Earlier releases stored it in the journal in place of a spec.
type oldRequest struct {
	// Command is "run", "put", "get", "apply", or "schedule job" for a scheduled rollout.
	Command string `json:"command"`
	// Each of Flags has the form --NAME=VALUE. Args are the positional arguments, including any "--".
	Flags  []escape.Exact `json:"flags"`
	Args   []escape.Exact `json:"args"`
	Dir    escape.Exact   `json:"dir"`
	Script []byte         `json:"script"`
	// Env and Vars hold the keys of --env and --var.
	Env  []string `json:"env"`
	Vars []string `json:"vars"`
	// AskAgain names the flags whose input was not recorded, such as "ask-pass" and "stdin".
	AskAgain []string `json:"again"`
}

// ErrNoSpec means that a program other than roster started the run, so its journal has no spec.
var ErrNoSpec = errors.New("it was made by another program, and only that can resume it")

// SpecOf returns what a recorded run was asked to do.
func SpecOf(run *journal.Run) (*spec.Spec, error) {
	if run.Spec != nil {
		return run.Spec, nil
	}
	var old oldRequest
	if json.Unmarshal(run.Request, &old) != nil {
		return nil, ErrNoSpec
	}
	flags := oldFlags{}
	for _, word := range old.Flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(string(word), "--"), "=")
		flags[name] = append(flags[name], value)
	}
	for _, name := range old.AskAgain {
		flags[name] = []string{"true"}
	}
	s := &spec.Spec{Target: run.Target, Dir: string(old.Dir), Sudo: flags.sudo()}
	var workErr, accessErr error
	s.Work, workErr = old.work(flags)
	s.Sudo.FromHost = s.Work.Job != "" && s.Sudo.Enabled
	s.Access, accessErr = flags.access()
	rolloutErr := flags.setRollout(&s.Rollout)
	return s, cmp.Or(workErr, accessErr, rolloutErr)
}

func (r oldRequest) work(flags oldFlags) (work spec.Work, err error) {
	var args []string
	for _, arg := range r.Args {
		args = append(args, string(arg))
	}
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = slices.Delete(args, dash, dash+1)
	}
	if len(args) == 0 {
		return work, ErrNoSpec
	}
	// The first argument is the target or, for a scheduled rollout, the job's name.
	if r.Command == "schedule job" {
		work.Job = args[0]
	}
	rest := args[1:]
	isJob := work.Job != ""
	switch {
	case r.Command == "apply", isJob && flags.isSet("apply"):
		work.Apply = &spec.Apply{Tasks: rest, Vars: r.Vars}
	case r.Command == "run", isJob:
		work.Command = &spec.Command{
			Line:       strings.Join(rest, " "),
			ScriptPath: flags.last("script"),
			Script:     r.Script,
			Env:        r.Env,
			HostEnv:    flags.isSet("host-env"),
			Stdin:      flags.isSet("stdin"),
			Durable:    flags.isSet("durable"),
		}
		if statuses := flags.last("ok-exit"); statuses != "" {
			err = work.Command.OKExit.Set(statuses)
		}
	case r.Command == "put" && len(rest) == 2:
		work.Put = &spec.Put{Copy: flags.copy(rest[0], rest[1]), Delete: flags.isSet("delete")}
	case r.Command == "get" && len(rest) == 2:
		work.Get = &spec.Get{Copy: flags.copy(rest[0], rest[1])}
	default:
		err = ErrNoSpec
	}
	return work, err
}

// oldFlags maps the name of each flag in an oldRequest to its values.
type oldFlags map[string][]string

func (f oldFlags) last(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (f oldFlags) isSet(name string) bool { return f.last(name) == "true" }

func (f oldFlags) copy(from, to string) spec.Copy {
	return spec.Copy{
		From:    from,
		To:      to,
		Mode:    f.last("mode"),
		Sync:    f.isSet("sync"),
		Exclude: f["exclude"],
	}
}

func (f oldFlags) sudo() spec.Sudo {
	return spec.Sudo{
		Enabled:     f.isSet("sudo"),
		User:        f.last("sudo-user"),
		TTY:         f.isSet("tty"),
		AskPassword: f.isSet("ask-sudo-pass"),
	}
}

func (f oldFlags) access() (spec.Access, error) {
	port, err := strconv.ParseUint(cmp.Or(f.last("port"), "0"), 10, 16)
	return spec.Access{
		Providers:    f["provider"],
		Maps:         f["map"],
		AllowPartial: f.isSet("allow-partial"),
		User:         f.last("user"),
		PrivateKey:   f.last("priv"),
		Port:         uint16(port),
		AskPassword:  f.isSet("ask-pass"),
		Raw:          f.isSet("raw"),
		KeepAlive:    spec.Duration(f.last("keepalive")),
		Options: options.Given{
			Parallel:         f.last("parallel"),
			Timeout:          f.last("timeout"),
			ConnectTimeout:   f.last("connect-timeout"),
			DiscoveryTimeout: f.last("discovery-timeout"),
			HostKeys:         f.last("host-keys"),
		},
	}, err
}

func (f oldFlags) setRollout(r *spec.Rollout) error {
	for _, setting := range spec.Settings {
		if text := f.last(setting.Flag()); text != "" {
			if err := setting.Field(r).Set(text); err != nil {
				return fmt.Errorf("--%s: %w", setting.Flag(), err)
			}
		}
	}
	return nil
}
