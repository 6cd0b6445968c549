// Package syncer keeps a roster file up to date. It never leaves the file partly written, empty, or without the hosts
// of a source that failed to answer.
//
// Each sync saves the last successful listing of every source, and uses it when that source fails. It saves instances
// and not finished hosts, so that saved and live instances are named and configured together. Instances with duplicate
// names then keep their NAME-ID form, and a change to the config applies to the saved instances too.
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

// A Sync holds the options and dependencies of one "roster sync". Set its fields, and call [Sync.Run].
type Sync struct {
	File string
	// Target is required. Unless TargetGiven is set, it is "*" and may select nothing.
	Target      string
	TargetGiven bool
	// Providers holds the values of --provider, to which Fleet has been narrowed.
	Providers []string

	Fleet  *fleet.Fleet
	Writer render.Writer

	Force, Check bool
	// MaxShrink is the largest percentage of the file's hosts that one sync may remove.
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

// A Stale is a source that failed. Since is when its saved listing was made, or zero if there is no saved listing.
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

// Run updates the file and runs OnChange. If Check is set, it only reports what would change.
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
	r := &run{
		opts:    s,
		sources: s.readSources(),
		now:     time.Now().UTC().Truncate(time.Second),
	}
	err = r.update(ctx)
	if s.writesMetrics() && ctx.Err() == nil {
		success := err == nil && len(r.outcome.Stale) == 0
		err = errors.Join(err, r.writeMetrics(success))
	}
	return r.outcome, err
}

func (s Sync) writesMetrics() bool { return s.MetricsFile != "" && !s.Check }

// RecordFailure records a failure in the metrics file. Call it in place of Run if the sync cannot begin.
func (s Sync) RecordFailure() (err error) {
	if !s.writesMetrics() {
		return nil
	}
	s.File, err = atomicfile.Resolve(s.File)
	if err != nil {
		return err
	}
	old, _ := os.ReadFile(s.File)
	hosts, _ := format.Index(old)
	r := &run{opts: s, sources: new(savedSources), hostCount: len(hosts)}
	return r.writeMetrics(false)
}

// A run holds the state of one call of [Sync.Run].
type run struct {
	opts    Sync
	outcome Outcome
	sources *savedSources
	now     time.Time
	// found is nil until the fleet has been listed.
	found *fleet.Found
	// hostCount is the number of hosts that the file now holds.
	hostCount int
}

// update renders a new roster, checks that it is safe to write, and replaces the file with it.
func (r *run) update(ctx context.Context) error {
	old, err := os.ReadFile(r.opts.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, generated := format.Index(old)
	r.hostCount = len(before)
	if !generated && len(bytes.TrimSpace(old)) > 0 && !r.opts.Force {
		return fmt.Errorf("%w: roster did not write %s; move it, or use --force", ErrRefused, r.opts.File)
	}
	oldStamp := r.readStamp(old)
	if err := r.checkCredentials(); err != nil {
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
	newStamp.copyHooks(oldStamp, differs)
	newStamp.addScopes(r.opts.Writer.Config, r.found, oldStamp)

	refusal := cmp.Or(
		r.checkOrigin(oldStamp, newStamp),
		r.checkShrink(len(before), len(after)),
		r.checkFileMode(rendered),
	)
	if r.opts.Check {
		r.outcome.Changes = changes
		r.outcome.Differs = differs
		if refusal != nil {
			r.opts.alert("without --check: " + refusal.Error())
		}
		return nil
	}
	if refusal != nil {
		return refusal
	}

	// Save the stamp and the sources before the file. If the process dies in between,
	// the next sync still knows every host, and knows that --on-change has not run.
	fileHasNoStamp := len(old) > 0 && oldStamp.Time.IsZero()
	switch {
	case differs && fileHasNoStamp:
		r.saveStamp(oldStamp)
	case !differs && !newStamp.equalIgnoringTime(oldStamp):
		r.saveStamp(newStamp)
	}
	r.sources.update(r.found, r.now)
	r.saveSources()
	if differs {
		if err := atomicfile.Replace(r.opts.File, rendered.Content, 0o600); err != nil {
			return err
		}
		r.saveStamp(newStamp)
		r.outcome.Changes = changes
		r.outcome.Differs = true
		r.hostCount = len(after)
	}
	return r.runHook(ctx, newStamp, digest(rendered.Content))
}

// render lists the fleet and returns its roster. oldSize is the size of the file as it is now.
func (r *run) render(ctx context.Context, oldSize int) (_ render.Roster, err error) {
	query := r.opts.Writer.Query(r.opts.Target)
	query.Whole = true
	query.Fallback = r.sources.listings
	r.found, err = r.opts.Fleet.List(ctx, query)
	if err != nil {
		return render.Roster{}, err
	}
	for _, failure := range r.found.Failures {
		r.outcome.Stale = append(r.outcome.Stale, Stale{Failure: failure, Since: r.sources.since(failure.Source)})
	}
	if slices.ContainsFunc(r.outcome.Stale, func(s Stale) bool { return s.Since.IsZero() }) {
		return render.Roster{}, ErrNoRecord
	}
	// If there is an old file, an empty result is not an error here: checkShrink refuses it, with a better message.
	required := r.opts.TargetGiven && oldSize == 0 && !r.opts.Force
	hosts, err := r.opts.Writer.Hosts(r.found, required)
	if err != nil {
		return render.Roster{}, err
	}
	r.opts.Writer.UsualSize = oldSize + oldSize/16
	return r.opts.Writer.Render(ctx, hosts)
}

func (s Sync) alert(message string) {
	s.Writer.Log.Log(context.Background(), fleet.LevelAlert, message)
}

// runHook runs OnChange, unless it has already succeeded for the content with that digest.
func (r *run) runHook(ctx context.Context, s *stamp, contentDigest string) error {
	if r.opts.OnChange == "" || !s.hookIsDue(r.opts.OnChange, contentDigest) {
		return nil
	}
	onChange := program.Program{
		Args:    []string{"/bin/sh", "-c", r.opts.OnChange},
		Env:     []string{"ROSTER_SYNC_FILE=" + r.opts.File},
		Timeout: hookTimeout,
	}
	if err := onChange.Run(ctx, r.opts.HookOutput, r.opts.HookOutput); err != nil {
		s.recordHook(r.opts.OnChange, "")
		r.saveStamp(s)
		return fmt.Errorf("%w (%w); the next sync will run it again", ErrHook, err)
	}
	s.recordHook(r.opts.OnChange, contentDigest)
	r.saveStamp(s)
	return nil
}
