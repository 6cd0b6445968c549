package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/journal"
)

// errNotRecorded means that the journal could not be written.
var errNotRecorded = errors.New("the run cannot be recorded")

// Record adds the host's state to the journal. It does not wait for the disk.
func (r *HostRun) Record() { r.Recorder.Add(r.Entry) }

// recordAndSync writes the host's state to disk. If it returns an error,
// the caller must not begin the action that the entry announces.
func (r *HostRun) recordAndSync() error {
	r.Record()
	return recordError(r.Recorder.Sync())
}

// recordError returns the error to report for a record that could not be written. err may be nil.
func recordError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cause.ErrCutOff):
		return skip(err)
	case errors.Is(err, journal.ErrClosed), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return errInterrupted
	default:
		return skip(fmt.Errorf("%w: %w", errNotRecorded, err))
	}
}

// RecordMade records on disk that a copy is about to create its remote folder.
func (r *HostRun) RecordMade(c journal.Copy) error {
	r.Made = c
	return r.recordAndSync()
}
