package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// A Stage is one step of a host's turn.
type Stage string

// The stages, in their order. No entry is written for Login: nothing has started by then.
const (
	Login  Stage = "login"
	Before Stage = "before"
	Work   Stage = "work"
	Reboot Stage = "reboot"
	Health Stage = "health"
	After  Stage = "after"
)

// An Entry is all that is known of one host at one moment.
type Entry struct {
	// Host is a position in the plan's hosts.
	Host int `json:"host"`
	// Attempt counts the retries that were asked for.
	Attempt int `json:"attempt,omitempty"`
	// Stage is the last one that was entered, or "" if none was. It is on disk before anything of that stage is done.
	Stage  Stage `json:"stage,omitempty"`
	Passed bool  `json:"passed,omitempty"`

	// Drained holds from the start of Before until the last stage has passed.
	Drained bool `json:"drained,omitempty"`
	// Folder is that of a durable command on the host, for as long as it exists.
	Folder string `json:"folder,omitempty"`
	// Made is set if the work copies a folder to a path that did not exist at the first try.
	Made Copy `json:"made,omitzero"`
	// Exit is the work's exit status, once that is known.
	Exit *int `json:"exit,omitempty"`
	// Boot is the host's boot id from just before its reboot until another is seen.
	// Sent is set once the reboot command has been sent.
	Boot     string `json:"boot,omitempty"`
	Sent     bool   `json:"sent,omitempty"`
	Rebooted bool   `json:"rebooted,omitempty"`

	// Result is nil until the host's turn has ended.
	Result *Result `json:"result,omitempty"`
	// Paused marks a result that is no verdict on the host: its turn was cut short, and can go on.
	Paused bool `json:"paused,omitempty"`
}

// Status returns what the host's status would be if the run ended now.
func (e Entry) Status() sshrun.Status {
	switch {
	case e.Result != nil:
		return e.Result.Status
	case e.Stage != "":
		return sshrun.Lost
	}
	return sshrun.Skipped
}

// OutOfService reports whether the host is drained, or may be down.
func (e Entry) OutOfService() bool { return e.Drained || e.Boot != "" }

// newEntries returns those of hosts on which nothing has begun.
func newEntries(hosts int) []Entry {
	entries := make([]Entry, hosts)
	for i := range entries {
		entries[i].Host = i
	}
	return entries
}

// A Result is how a host's turn ended.
type Result struct {
	Status sshrun.Status `json:"status"`
	Reason sshrun.Reason `json:"reason,omitempty"`
	Exit   int           `json:"exit"`
	// Stage is the one that did not pass.
	Stage Stage  `json:"stage,omitempty"`
	Error string `json:"error,omitempty"`
	// Causes names the errors that the error wraps.
	Causes  []string `json:"causes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Seconds float64  `json:"seconds"`
	// Steps is the work's own account of itself.
	Steps  json.RawMessage  `json:"steps,omitempty"`
	Copied *transfer.Copied `json:"copied,omitempty"`
	// Stdout and Stderr are the ends of the streams of a host that was not ok. Truncated says if there was more.
	Stdout    []byte `json:"stdout,omitempty"`
	Stderr    []byte `json:"stderr,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// causes gives the errors that callers test for a name that does not change with their wording.
var causes = map[string]error{
	"key-changed": hostkey.ErrChanged, "key-unknown": hostkey.ErrUnknown, "key-foreign": hostkey.ErrForeign,
	"sudo": sshrun.ErrSudo, "sudo-password": sshrun.ErrSudoPassword,
	"sudo-tty": sshrun.ErrSudoTTY, "not-started": sshrun.ErrNotStarted, "wrong-user": sshrun.ErrWrongUser, "reboot": cause.ErrReboot,
	"health": cause.ErrHealth, "interrupted": sshrun.ErrInterrupted, "budget": cause.ErrMaxFail, "too-many-out": cause.ErrTooManyOutOfService,
	"canary": cause.ErrCanary, "background": sshrun.ErrBackground, "absent": cause.ErrAbsent, "raw": sshrun.ErrRaw,
	"still-running": sshrun.ErrStillRunning, "permission": fs.ErrPermission,
}

// NewResult returns the stored form of r.
func NewResult(r sshrun.Result) *Result {
	stored := &Result{Status: r.Status, Reason: r.Reason, Exit: r.Exit, Notes: r.Notes, Seconds: float64(r.Duration.Milliseconds()) / 1000}
	if r.Err == nil {
		return stored
	}
	stored.Error = r.Err.Error()
	for name, cause := range causes {
		if errors.Is(r.Err, cause) {
			stored.Causes = append(stored.Causes, name)
		}
	}
	slices.Sort(stored.Causes)
	return stored
}

// Outcome returns the host's result as it was stored or, if it has none, as it stands.
// Running says whether its run still does.
func (e Entry) Outcome(running bool) sshrun.Result {
	r := e.Result
	switch {
	case r != nil:
	case e.Stage == "" && running:
		r = &Result{Exit: -1, Error: "it has not started yet"}
	case e.Stage == "":
		r = &Result{Exit: -1, Error: "roster ended before this host started"}
	case running:
		r = &Result{Exit: -1, Error: fmt.Sprintf("it is still running, in the stage %q", e.Stage)}
	case e.Passed:
		r = &Result{Exit: -1, Error: fmt.Sprintf("roster ended after the stage %q", e.Stage)}
	default:
		r = &Result{Exit: -1, Error: fmt.Sprintf("roster ended during the stage %q", e.Stage)}
	}
	outcome := sshrun.Result{Status: e.Status(), Reason: r.Reason, Exit: r.Exit, Notes: r.Notes, Duration: time.Duration(math.Round(r.Seconds*1000)) * time.Millisecond}
	if r.Error != "" {
		outcome.Err = storedError{r}
	}
	return outcome
}

type storedError struct{ *Result }

func (e storedError) Error() string { return e.Result.Error }

func (e storedError) Is(target error) bool {
	return slices.ContainsFunc(e.Causes, func(name string) bool { return causes[name] == target })
}
