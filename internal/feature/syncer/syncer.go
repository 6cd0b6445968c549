// Package syncer keeps a roster file current, and never leaves it torn, empty
// or short of a failed source's hosts.
//
// Its record holds each source's last good instances, not hosts. Kept instances
// go through naming and settings with the live ones, so duplicates keep their names
// and a change of config reaches them too.
package syncer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/program"
	"github.com/cloudroster/roster/internal/feature/render"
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

	Fleet  *fleet.Fleet
	Writer render.Writer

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
	s.File, err = atomicfile.Resolve(s.File)
	if err != nil {
		return outcome, err
	}
	if !s.Check {
		unlock, err := lock(s.File)
		if err != nil {
			return outcome, err
		}
		defer unlock()
		atomicfile.ClearTemporary(s.File)
		s.stampSlot().ClearTemporary()
		s.sourcesSlot().ClearTemporary()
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
	s.File, err = atomicfile.Resolve(s.File)
	if err != nil {
		return err
	}
	old, _ := os.ReadFile(s.File)
	hosts, _ := format.Index(old)
	return (&run{Sync: s, record: new(sourceRecord), hosts: len(hosts)}).writeMetrics(false)
}

type run struct {
	Sync
	Outcome
	record *sourceRecord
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
	oldStamp := r.readStamp(old)
	if err := r.checkEnvironmentKept(); err != nil {
		return err
	}
	rendered, err := r.render(ctx, len(old))
	if err != nil {
		return err
	}
	after, _ := format.Index(rendered.Content)
	changes := compare(before, after)
	differs := !bytes.Equal(old, rendered.Content)
	newStamp := r.newStamp()
	for _, pass := range oldStamp.Hooks {
		if differs { // even a return to an earlier content is a change
			pass.Content = ""
		}
		newStamp.Hooks = append(newStamp.Hooks, pass)
	}
	newStamp.addScopes(r.Writer.Config, r.found, oldStamp)

	refusal := cmp.Or(r.checkOrigin(oldStamp, newStamp), r.checkShrink(len(before), len(after)), r.checkPrivate(rendered))
	if r.Check {
		r.Changes = changes
		r.Differs = differs
		if refusal != nil {
			r.alert("without --check: " + refusal.Error())
		}
		return nil
	}
	if refusal != nil {
		return refusal
	}

	// The stamp and the record go first. If the sync dies after them,
	// the next one still knows every host, and that --on-change has not run.
	switch {
	case differs && len(old) > 0 && oldStamp.Time.IsZero():
		r.saveStamp(oldStamp)
	case !differs && !newStamp.saysTheSameAs(oldStamp):
		r.saveStamp(newStamp)
	}
	r.record.update(r.found, r.now)
	r.saveRecord()
	if differs {
		if err := atomicfile.Replace(r.File, rendered.Content, 0o600); err != nil {
			return err
		}
		r.saveStamp(newStamp)
		r.Changes = changes
		r.Differs = true
		r.hosts = len(after)
	}
	return r.runHook(ctx, newStamp, digest(rendered.Content))
}

// render lists the fleet and returns its roster. oldSize is the size of the file as it is now.
func (r *run) render(ctx context.Context, oldSize int) (_ render.Roster, err error) {
	query := r.Writer.Query(r.Target)
	query.Whole = true
	query.Fallback = r.record.listings
	r.found, err = r.Fleet.List(ctx, query)
	if err != nil {
		return render.Roster{}, err
	}
	for _, failure := range r.found.Failures {
		r.Stale = append(r.Stale, Stale{failure, r.record.since(failure.Source)})
	}
	if slices.ContainsFunc(r.Stale, func(s Stale) bool { return s.Since.IsZero() }) {
		return render.Roster{}, ErrNoRecord
	}
	// If there is an old file, an empty result is no error here: checkShrink refuses it, with a better message.
	hosts, err := r.Writer.Hosts(r.found, r.TargetGiven && oldSize == 0 && !r.Force)
	if err != nil {
		return render.Roster{}, err
	}
	r.Writer.UsualSize = oldSize + oldSize/16
	return r.Writer.Render(ctx, hosts)
}

func (s Sync) alert(message string) {
	s.Writer.Log.Log(context.Background(), fleet.LevelAlert, message)
}

// runHook runs OnChange, unless it has already passed for the content with that digest.
func (r *run) runHook(ctx context.Context, s *stamp, content string) error {
	if r.OnChange == "" || !s.hookIsDue(r.OnChange, content) {
		return nil
	}
	onChange := program.Program{
		Args:    []string{"/bin/sh", "-c", r.OnChange},
		Env:     []string{"ROSTER_SYNC_FILE=" + r.File},
		Timeout: hookTimeout,
	}
	if err := onChange.Run(ctx, r.HookOutput, r.HookOutput); err != nil {
		s.noteHook(r.OnChange, "")
		r.saveStamp(s)
		return fmt.Errorf("%w (%w); the next sync will run it again", ErrHook, err)
	}
	s.noteHook(r.OnChange, content)
	r.saveStamp(s)
	return nil
}
