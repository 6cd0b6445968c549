// Package spec describes what a run is to do, as a plain value.
//
// A command's flags, a scheduled job's YAML and a journal all decode into a [Spec], and package fleet executes it.
// A spec is a stored format: it is kept in the journal, so that a run can be resumed. It therefore holds no secrets.
// Secrets are in an [Input], which the user must supply again to resume the run.
package spec

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Spec describes one run.
type Spec struct {
	Target string `json:"target,omitempty"`
	// Dir is the local folder that hooks run in, and that relative paths are resolved against.
	Dir     string  `json:"dir,omitempty"`
	Work    Work    `json:"work"`
	Rollout Rollout `json:"rollout,omitzero"`
	Sudo    Sudo    `json:"sudo,omitzero"`
	Access  Access  `json:"access,omitzero"`
	// OutDir is the folder that each host's output is saved in, if any.
	OutDir string `json:"out_dir,omitempty"`
	// LocalFiles is a digest of the local files that the work read when the run began.
	LocalFiles string `json:"local_files,omitempty"`
	// ByContent is set if that digest covers the files' content, and not their times, which differ between checkouts.
	ByContent bool `json:"by_content,omitempty"`
	// Checkout is where the run began, and RelativeDir is Dir as seen from there. HookFiles holds a digest of each
	// file that a hook runs. Earlier releases stored none of these.
	Checkout    Checkout          `json:"checkout,omitzero"`
	RelativeDir string            `json:"relative_dir,omitempty"`
	HookFiles   map[string]string `json:"hook_files,omitempty"`
}

// IsRollout reports whether the run locks its hosts: it changes them, and has waves, hooks or a reboot.
func (s *Spec) IsRollout() bool {
	return s.Work.Release || s.Work.Changes() && (s.Rollout.InWaves() || s.Rollout.After != "")
}

// ForRestore returns the part of the spec that is needed to put back a host that the run left out of service.
func (s *Spec) ForRestore() Spec {
	command := s.Work.CommandOrZero()
	restore := Spec{Dir: s.Dir, Sudo: s.Sudo, Access: s.Access}
	restore.Checkout = s.Checkout
	restore.RelativeDir = s.RelativeDir
	restore.HookFiles = s.HookFiles
	restore.Work.Command = &Command{Env: command.Env, HostEnv: command.HostEnv}
	restore.Work.Job = s.Work.Job
	restore.Work.FromJob = s.Work.FromJob
	restore.Rollout.Stages = s.Rollout.Stages
	restore.Sudo.FromHost = s.UsesHostSudo()
	return restore
}

// NeedsShell reports whether the run uses anything that a raw command cannot have. input says which variables are set.
func (s *Spec) NeedsShell(input Input) bool {
	command := s.Work.CommandOrZero()
	return command.ScriptPath != "" || len(input.Env) > 0 || command.HostEnv || command.Durable ||
		s.Sudo.Wanted() || s.Rollout.Reboots()
}

// UsesHostSudo reports whether each host's own sudo, sudo_user and tty settings apply.
func (s *Spec) UsesHostSudo() bool { return s.Sudo.FromHost || s.Work.Apply != nil }

// Sudo says which user the work runs as.
type Sudo struct {
	Enabled bool `json:"enabled,omitempty"`
	// User is the user to become. Setting it implies Enabled. The default is root.
	User string `json:"user,omitempty"`
	TTY  bool   `json:"tty,omitempty"`
	// AskPassword is set if the user types sudo's password.
	AskPassword bool `json:"ask_password,omitempty"`
	// FromHost adds each host's own sudo, sudo_user and tty settings, as an apply always does.
	FromHost bool `json:"from_host,omitempty"`
}

// Wanted reports whether any of the settings asks for sudo.
func (s Sudo) Wanted() bool { return s.Enabled || s.User != "" || s.AskPassword }

// Input holds the values that a run needs but that must not be stored with its spec.
type Input struct {
	// Env holds a KEY=value entry for each key in Command.Env.
	// Vars holds a PATH=value entry for each path in Apply.Vars.
	Env, Vars []string
	// Stdin, if set, returns a new reader of the command's whole input. It is called once for each host.
	Stdin        func() io.Reader
	SudoPassword string
	// Secrets are more strings to keep out of the journal, besides the values in Env and Vars.
	Secrets []string
}

// AllSecrets returns every string in the input that must be hidden in the journal.
func (in Input) AllSecrets() []string {
	secrets := slices.Clone(in.Secrets)
	for _, entry := range slices.Concat(in.Vars, in.Env) {
		_, value, _ := strings.Cut(entry, "=")
		secrets = append(secrets, value)
	}
	return secrets
}

// Keys returns the part before "=" of each entry.
func Keys(entries []string) (keys []string) {
	for _, entry := range entries {
		key, _, _ := strings.Cut(entry, "=")
		keys = append(keys, key)
	}
	return keys
}

var envKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// IsEnvKey reports whether a key can name a variable in a command's environment.
func IsEnvKey(key string) bool { return envKey.MatchString(key) }

// Local resolves a local path in the spec against Dir, so that it names the same file when the run is
// resumed from another folder.
func (s *Spec) Local(path string) string {
	workingDir, _ := os.Getwd()
	if filepath.IsAbs(path) || s.Dir == "" || s.Dir == workingDir {
		return path
	}
	return s.Dir + "/" + path // not filepath.Join, which would drop the "." of "folder/."
}
