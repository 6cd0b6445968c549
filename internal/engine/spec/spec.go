// Package spec says what a run is to do, as a plain value.
//
// A command's flags, a scheduled job's YAML and a journal all decode into a [Spec], and package fleet executes it.
// A spec is a stored format: it is kept in the journal, so that a run can be resumed. It holds no secret.
// Those are in an [Input], which the user gives again to resume.
package spec

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Spec is one run.
type Spec struct {
	Target string `json:"target,omitempty"`
	// Dir is the local folder that hooks run in, and that relative paths start at.
	Dir     string  `json:"dir,omitempty"`
	Work    Work    `json:"work"`
	Rollout Rollout `json:"rollout,omitzero"`
	Sudo    Sudo    `json:"sudo,omitzero"`
	Access  Access  `json:"access,omitzero"`
}

// Sudo says as whom the work runs.
type Sudo struct {
	Enabled bool `json:"enabled,omitempty"`
	// User is whom to become. It implies Enabled, and "" is root.
	User string `json:"user,omitempty"`
	TTY  bool   `json:"tty,omitempty"`
	// AskPassword is set if the user types sudo's password.
	AskPassword bool `json:"ask_password,omitempty"`
}

// Wanted reports whether any of the settings asks for sudo.
func (s Sudo) Wanted() bool { return s.Enabled || s.User != "" || s.AskPassword }

// Input is what a run needs and its spec must not keep.
type Input struct {
	// Env holds a KEY=value for each key of the command, and Vars a PATH=value for each var of an apply.
	Env, Vars []string
	// Stdin, if set, returns the command's input from its start. It is called once for each host.
	Stdin        func() io.Reader
	SudoPassword string
	// Secrets are further texts to keep out of the journal, besides the values in Env and Vars.
	Secrets []string
}

// AllSecrets returns every text of the input that must not be recorded.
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

// Local returns the path of a local file that the spec names, wherever this process runs.
func (s *Spec) Local(path string) string {
	if here, _ := os.Getwd(); filepath.IsAbs(path) || s.Dir == "" || s.Dir == here {
		return path
	}
	return s.Dir + "/" + path // not filepath.Join, which would drop the "." of "folder/."
}
