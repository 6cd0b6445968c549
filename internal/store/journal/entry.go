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
	"github.com/cloudroster/roster/internal/engine/packages"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// A Stage is one step of one host's run.
type Stage string

// The stages, in their order. No entry is written for Login or Download, which do not disturb the host.
// Before takes the host out of its load balancers and runs the before hook, and After undoes both.
// Verify is in no [Plan]: a host goes through it if its entry has something to verify.
const (
	Login    Stage = "login"
	Download Stage = "download"
	Before   Stage = "before"
	Work     Stage = "work"
	Reboot   Stage = "reboot"
	Verify   Stage = "verify"
	Health   Stage = "health"
	After    Stage = "after"
)

// Order holds every stage that an entry can be in.
var Order = []Stage{Before, Work, Reboot, Verify, Health, After}

// An Entry is all that is known of one host at one moment.
type Entry struct {
	// Host is an index into the plan's Hosts.
	Host int `json:"host"`
	// Attempt counts the retries that were asked for.
	Attempt int `json:"attempt,omitempty"`
	// Time is when the entry was written.
	Time time.Time `json:"time,omitzero"`
	// Lock is the id of the lock under which a rollout last began to work on the host.
	Lock string `json:"lock,omitempty"`
	// Site says where the stage was entered, if several machines share the state. See store.Store.Site.
	Site string `json:"site,omitempty"`
	// ResumedBy is the user who resumed the run, if the entry was written after that.
	ResumedBy string `json:"resumed_by,omitempty"`
	// Stage is the last stage that was entered, or "" if none was. It is synced to disk before the stage does anything.
	// Passed is set once that stage has succeeded.
	Stage  Stage `json:"stage,omitempty"`
	Passed bool  `json:"passed,omitempty"`
	// NoHook is set if the stage is Before or After, and has only load balancers to deal with.
	NoHook bool `json:"no_hook,omitempty"`

	// Next is the stage that follows Before, if the host had been restored and is being drained again.
	// Round counts how often the host was resumed after another run had taken it over.
	Next  Stage `json:"next,omitempty"`
	Round int   `json:"round,omitempty"`

	// NothingToDo is set if Download has found no work and no reboot to be due. The host then only has its health checked.
	NothingToDo bool `json:"nothing_to_do,omitempty"`

	// Drained is set from the start of Before until the last stage has passed.
	Drained bool `json:"drained,omitempty"`
	// PartlyDrained is set if a hook has started since Before last passed, so that the host may be serving.
	PartlyDrained bool `json:"partly_drained,omitempty"`
	// Unhealthy is set from the start of Verify or Health until both have passed.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Mark labels the processes of the work, so that they can be found on the host.
	Mark string `json:"mark,omitempty"`
	// Folder is a durable command's folder on the host. It is cleared when the folder is removed.
	Folder string `json:"folder,omitempty"`
	// Step is set if the work has several durable commands.
	Step Step `json:"step,omitzero"`
	// Made is set if the work copies a folder to a path that did not exist before the first attempt.
	Made Copy `json:"made,omitzero"`
	// Exit is the work's exit status, once that is known.
	Exit *int `json:"exit,omitempty"`
	// Boot is the boot id that the host had just before its reboot. It is cleared when a different boot id is seen.
	// Sent is set once the reboot command has been sent.
	Boot     string `json:"boot,omitempty"`
	Sent     bool   `json:"sent,omitempty"`
	Rebooted bool   `json:"rebooted,omitempty"`

	// Details are written only when they change. Otherwise the file has SameDetails, which a reader resolves.
	Details     `json:"details,omitzero"`
	SameDetails bool `json:"same_details,omitempty"`

	// WorkOutput is the output of work that has passed, while later stages remain. It is written once.
	// A journal that is read has it in all the later entries of that attempt.
	WorkOutput Output `json:"work_output,omitzero"`

	// Result is nil until the host's run has ended.
	Result *Result `json:"result,omitempty"`
	// Paused is set if Result is not final: the host's run was interrupted, and can be resumed.
	Paused bool `json:"paused,omitempty"`
}

// Details are the parts of an entry that may be long.
type Details struct {
	// Units are the systemd units that were active before the work or the reboot. Verify checks them, and clears this.
	Units []string         `json:"units,omitempty"`
	Patch *packages.Report `json:"patch,omitempty"`
}

// A Step is the latest of the durable commands of one attempt at the work.
type Step struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Progress is the work's own record of what came before the command.
	Progress string `json:"progress"`
	// Stdout and Stderr are how many bytes the work had printed by then.
	Stdout int `json:"stdout,omitempty"`
	Stderr int `json:"stderr,omitempty"`
	// Exit is the command's exit status, once that is known.
	Exit *int `json:"exit,omitempty"`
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

// InHook reports whether the last stage that was entered has a hook.
func (e Entry) InHook() bool { return (e.Stage == Before || e.Stage == After) && !e.NoHook }

// WorkMayBeRunning reports whether the work has started, and is not known to have ended.
func (e Entry) WorkMayBeRunning() bool {
	if e.Stage != Work || e.Passed || e.Exit != nil {
		return false
	}
	if e.Result == nil || e.Result.Status == sshrun.Lost {
		return true
	}
	return slices.Contains(e.Result.Causes, "still-running") || e.Paused && e.Folder != ""
}

// DurableName returns a name that is unique to the run, the host, the attempt and the step.
// It identifies a durable command, which must start only once.
func (e Entry) DurableName(run string) string {
	name := fmt.Sprint(run, "-", e.Host, "-", e.Attempt)
	if e.Step.Number > 0 {
		name += fmt.Sprint("-", e.Step.Number)
	}
	return name
}

// HookName returns a name that is unique to the run, the host, and this use of the hook of the entry's stage.
func (e Entry) HookName(run string) string {
	name := fmt.Sprint(run, "-", e.Host, "-", e.Attempt, "-", e.Stage)
	if e.Round > 0 {
		name += fmt.Sprint("-", e.Round)
	}
	return name
}

// newEntries returns the initial entries for a number of hosts, on which nothing has started.
func newEntries(hosts int) []Entry {
	entries := make([]Entry, hosts)
	for i := range entries {
		entries[i].Host = i
	}
	return entries
}

// A Result is how one host's run ended.
type Result struct {
	Status sshrun.Status `json:"status"`
	Reason sshrun.Reason `json:"reason,omitempty"`
	Exit   int           `json:"exit"`
	// Stage is the stage that failed.
	Stage Stage  `json:"stage,omitempty"`
	Error string `json:"error,omitempty"`
	// Causes names the sentinel errors that the error wrapped, so that errors.Is works on a stored result.
	Causes  []string `json:"causes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Seconds float64  `json:"seconds"`
	// Steps is the work's own report, such as the steps of an apply.
	Steps  json.RawMessage  `json:"steps,omitempty"`
	Copied *transfer.Copied `json:"copied,omitempty"`
	// Output is kept for a host that was not ok, and for any host of a rollout.
	Output
}

// An Output is the end of what a host printed.
type Output struct {
	// Kept tells a host that was silent from one whose output was dropped.
	Kept   bool   `json:"output_kept,omitempty"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Truncated is set if there was more.
	Truncated bool `json:"truncated,omitempty"`
}

// OutputSoFar returns the most output that is on record for the host's attempt.
func (e Entry) OutputSoFar() Output {
	if e.Result != nil {
		return e.Result.Output
	}
	return e.WorkOutput
}

// causes maps a stored name to each sentinel error that callers test for.
// The names stay the same when an error's message is reworded.
var causes = map[string]error{
	"absent":           cause.ErrAbsent,
	"background":       sshrun.ErrBackground,
	"busy":             cause.ErrBusy,
	"cut-off":          cause.ErrCutOff,
	"drained":          cause.ErrDrained,
	"drain-refused":    cause.ErrDrainRefused,
	"needs-drain":      cause.ErrNeedsDrain,
	"balancer":         cause.ErrBalancer,
	"replaced":         cause.ErrWouldBeReplaced,
	"hook-elsewhere":   cause.ErrHookElsewhere,
	"stopped":          cause.ErrStopped,
	"until":            cause.ErrUntil,
	"budget":           cause.ErrMaxFail,
	"canary":           cause.ErrCanary,
	"exclude":          cause.ErrExclude,
	"health":           cause.ErrHealth,
	"interrupted":      sshrun.ErrInterrupted,
	"installing":       sshrun.ErrInstalling,
	"logout-kills":     sshrun.ErrLogoutKills,
	"key-changed":      hostkey.ErrChanged,
	"key-foreign":      hostkey.ErrForeign,
	"key-unknown":      hostkey.ErrUnknown,
	"not-started":      sshrun.ErrNotStarted,
	"permission":       fs.ErrPermission,
	"raw":              sshrun.ErrRaw,
	"reboot":           cause.ErrReboot,
	"reboot-blocked":   cause.ErrRebootBlocked,
	"boot":             cause.ErrBoot,
	"units":            cause.ErrUnits,
	"still-running":    sshrun.ErrStillRunning,
	"sudo":             sshrun.ErrSudo,
	"sudo-password":    sshrun.ErrSudoPassword,
	"sudo-tty":         sshrun.ErrSudoTTY,
	"too-many-out":     cause.ErrTooManyOutOfService,
	"second-factor":    sshrun.ErrSecondFactor,
	"algorithm":        sshrun.ErrAlgorithm,
	"server-said":      sshrun.ErrServerSaid,
	"ssh-config-route": cause.ErrRoutedBySSHConfig,
	"wrong-user":       sshrun.ErrWrongUser,
}

// NewResult returns the stored form of r.
func NewResult(r sshrun.Result) *Result {
	stored := &Result{
		Status:  r.Status,
		Reason:  r.Reason,
		Exit:    r.Exit,
		Notes:   r.Notes,
		Seconds: float64(r.Duration.Milliseconds()) / 1000,
	}
	if r.Err == nil {
		return stored
	}
	stored.Error = r.Err.Error()
	for name, sentinel := range causes {
		if errors.Is(r.Err, sentinel) {
			stored.Causes = append(stored.Causes, name)
		}
	}
	slices.Sort(stored.Causes)
	return stored
}

// The statuses of a host that has no result, in a run that is still in progress.
const (
	Running sshrun.Status = "running"
	Waiting sshrun.Status = "waiting"
)

// Outcome returns the host's stored result. If the host has none, the error says how far it got.
// The argument running says whether the run is still in progress.
func (e Entry) Outcome(running bool) sshrun.Result {
	r := e.Result
	if r == nil {
		r = &Result{Exit: -1, Error: e.describeProgress()}
	}
	outcome := sshrun.Result{
		Status:   e.Status(),
		Reason:   r.Reason,
		Exit:     r.Exit,
		Notes:    r.Notes,
		Duration: time.Duration(math.Round(r.Seconds*1000)) * time.Millisecond,
	}
	if running && e.Result == nil {
		outcome.Status = Waiting
		if e.Stage != "" {
			outcome.Status = Running
		}
		return outcome
	}
	if r.Error != "" {
		outcome.Err = &storedError{message: r.Error, causes: r.Causes}
	}
	return outcome
}

// describeProgress says how far a host with no result has got.
func (e Entry) describeProgress() string {
	switch {
	case e.Stage == "":
		return "roster ended before this host started"
	case e.Passed:
		return fmt.Sprintf("roster ended after the stage %q", e.Stage)
	default:
		return fmt.Sprintf("roster ended during the stage %q", e.Stage)
	}
}

// A storedError is an error that was read from a journal. It matches the sentinel errors that the original wrapped.
type storedError struct {
	message string
	causes  []string
}

func (e *storedError) Error() string { return e.message }

func (e *storedError) Is(target error) bool {
	return slices.ContainsFunc(e.causes, func(name string) bool { return causes[name] == target })
}
