// Package syncer keeps a roster file current, and never leaves it torn, empty
// or short of a failed source's hosts.
//
// Its record holds each source's last good instances, not hosts. Kept instances
// go through naming and settings with the live ones, so twins keep their names
// and a change of config reaches them too.
package syncer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/cloudroster/roster/internal/render"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

// A Sync is one run.
type Sync struct {
	File string
	// Target is required. Unless TargetGiven, it is "*" and may select nothing.
	Target      string
	TargetGiven bool
	// Providers are those that Fleet was narrowed to.
	Providers []string

	Fleet    *fleet.Fleet
	Writer   render.Writer
	StateDir string

	Force, Check bool
	// MaxShrink is the percentage of hosts that may go at once.
	MaxShrink   int
	OnChange    string
	MetricsFile string

	// HookOutput receives what OnChange prints.
	HookOutput io.Writer
}

// An Outcome is what a sync found. It may come with an error.
type Outcome struct {
	Changes
	// Differs is set if the file was, or with Check would be, replaced.
	Differs bool
	Stale   []Stale
}

// A Stale source failed. Since is when its kept hosts were listed, or zero if there is no record of them.
type Stale struct {
	roster.Failure
	Since time.Time
}

func (s Stale) String() string {
	if s.Since.IsZero() {
		return s.Error()
	}
	return s.Error() + "; its hosts are kept, unchanged since " + s.Since.Format(time.RFC3339)
}

// Errors that have their own exit status.
var (
	ErrRefused       = errors.New("refusing to write")
	ErrNoRecord      = errors.New("there is no record of a failed source's hosts, so the file stays as it is")
	ErrNoCredentials = errors.New("whose credentials are not in the environment now")
	ErrHook          = errors.New("the --on-change command failed")
)

const hookTimeout = 10 * time.Minute

// Run does the sync.
func (s Sync) Run(ctx context.Context) (outcome Outcome, err error) {
	s.File, err = state.Resolve(s.File)
	if err != nil {
		return outcome, err
	}
	if !s.Check {
		unlock, err := lock(s.File)
		if err != nil {
			return outcome, err
		}
		defer unlock()
		state.ClearTemporary(s.File)
		state.ClearTemporary(s.recordPath())
	}
	r := &run{Sync: s, record: s.readRecord(), now: time.Now().UTC().Truncate(time.Second)}
	err = r.update(ctx)
	if !s.Check && s.MetricsFile != "" && ctx.Err() == nil {
		err = errors.Join(err, r.writeMetrics(err == nil && len(r.Stale) == 0))
	}
	return r.Outcome, err
}

// Abandon records in the metrics that a sync could not even begin.
func (s Sync) Abandon() (err error) {
	if s.Check || s.MetricsFile == "" {
		return nil
	}
	s.File, err = state.Resolve(s.File)
	if err != nil {
		return err
	}
	old, _ := os.ReadFile(s.File)
	hosts, _ := format.Index(old)
	return (&run{Sync: s, record: new(record), hosts: len(hosts)}).writeMetrics(false)
}

type run struct {
	Sync
	Outcome
	record *record
	now    time.Time
	found  *fleet.Found
	hosts  int // in the file, as it now is
}

func (r *run) update(ctx context.Context) error {
	old, err := os.ReadFile(r.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, ours := format.Index(old)
	r.hosts = len(before)
	if !ours && len(bytes.TrimSpace(old)) > 0 && !r.Force {
		return fmt.Errorf("%w: roster did not write %s; move it, or use --force", ErrRefused, r.File)
	}
	if err := r.checkEnvironmentKept(); err != nil {
		return err
	}
	r.found, err = r.Fleet.List(ctx, fleet.Query{Target: r.Target, Users: true, Whole: true, Rules: r.Writer.Rules(), Fallback: r.record.listings})
	if err != nil {
		return err
	}
	for _, failure := range r.found.Failures {
		since := r.record.since(failure.Source)
		r.Stale = append(r.Stale, Stale{failure, since})
		if since.IsZero() {
			err = ErrNoRecord
		}
	}
	if err != nil {
		return err
	}
	// If there is an old file, an empty result is no error here: guard refuses it below, with a better message.
	hosts, err := r.Writer.Usable(r.found, r.TargetGiven && len(old) == 0 && !r.Force)
	if err != nil {
		return err
	}
	r.Writer.UsualSize = len(old) + len(old)/16
	content, err := r.Writer.Render(ctx, hosts)
	if err != nil {
		return err
	}
	after, _ := format.Index(content)
	changes, differs := compare(before, after), !bytes.Equal(old, content)
	err = r.guard(len(before), len(after))
	if r.Check {
		r.Changes, r.Differs = changes, differs
		if err != nil {
			r.alert("a sync would be " + err.Error())
		}
		return nil
	}
	if err != nil {
		return err
	}
	// The record goes first. If the sync dies in between, the next one still
	// knows every host, and that the command is owed.
	r.record.update(r.found, r.now)
	r.record.OnChangeDue = r.record.OnChangeDue || differs && r.OnChange != ""
	recorded := r.saveRecord()
	if differs {
		if err := state.Replace(r.File, content, 0o600); err != nil {
			return err
		}
		r.Changes, r.Differs, r.hosts = changes, true, len(after)
	}
	return r.runHook(ctx, recorded)
}

// checkEnvironmentKept refuses to drop a cloud that the last sync listed. With no config, the clouds
// are those whose credentials are in the environment, and cron's environment often lacks some.
func (r *run) checkEnvironmentKept() error {
	if r.Writer.Config.Path != "" || r.Force {
		return nil
	}
	for _, driver := range r.Writer.Drivers {
		if !driver.Ambient() && len(r.record.listings(roster.Source{Provider: driver.Name})) > 0 {
			return fmt.Errorf("the last sync listed %s, %w; set them, or drop its hosts with --force", driver.Name, ErrNoCredentials)
		}
	}
	return nil
}

func (s Sync) alert(message string) {
	s.Writer.Log.Log(context.Background(), fleet.LevelAlert, message)
}

func (r *run) guard(before, after int) error {
	const tolerated = 5
	switch lost := before - after; {
	case r.Force:
	case after == 0 && before > 0:
		return fmt.Errorf("%w: the result is empty and %s is not; if that is right, use --force", ErrRefused, r.File)
	case lost > tolerated && lost*100 > before*r.MaxShrink:
		return fmt.Errorf("%w: %s would fall from %d hosts to %d, by more than --max-shrink %d%%; if that is right, use --force",
			ErrRefused, r.File, before, after, r.MaxShrink)
	}
	return nil
}

// runHook runs OnChange if it is owed. Recorded says whether the next sync will know that it is.
func (r *run) runHook(ctx context.Context, recorded bool) error {
	if !r.record.OnChangeDue || r.OnChange == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", r.OnChange)
	cmd.Env = append(os.Environ(), "ROSTER_SYNC_FILE="+r.File)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.HookOutput, r.HookOutput, time.Second
	// ErrWaitDelay means that it succeeded, and left a daemon behind.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if !recorded {
			return fmt.Errorf("%w (%w); that cannot be recorded, so run it yourself", ErrHook, err)
		}
		return fmt.Errorf("%w (%w); the next sync will run it again", ErrHook, err)
	}
	r.record.OnChangeDue = false
	r.saveRecord()
	return nil
}
