package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Writer appends to the journal of a run in progress, which no other process can then write. It is safe for
// concurrent use. A nil Writer records nothing.
type Writer struct {
	runs Runs
	sink sink

	mu     sync.Mutex
	run    *Run
	closed bool
}

// Options say how a journal is written.
type Options struct {
	// Required says that the run starts nothing that Sync has not confirmed. The journal then stays true after a
	// write error, because it lacks only the end of stages. Otherwise the run continues without it.
	Required bool
	// Warn, if set, is called with the first write error of a journal that is not Required.
	Warn func(error)
	// DiskError, if set, lets a test make writes to a file fail.
	DiskError func() error
}

// A sink stores the lines of one journal. Its append and close are never called concurrently.
type sink interface {
	append(line []byte)
	// sync and err are as for a Writer.
	sync() error
	err() error
	// close is given the run's final state.
	close(run *Run) error
	// discard is called in place of close, and removes the journal.
	discard()
}

// Begin starts the journal of a new run, which becomes the last run. Once ctx has ended, a write that
// fails is not repeated.
func (s Runs) Begin(ctx context.Context, summary Summary, plan Plan, o Options) (_ *Writer, err error) {
	w := &Writer{runs: s, run: &Run{Summary: summary, Plan: plan, Entries: newEntries(len(plan.Hosts))}}
	preamble := w.run.preamble()
	w.run.size = int64(len(preamble))
	if tooLong(preamble) {
		err = errTooLong
	} else {
		w.sink, err = s.storage().create(ctx, summary, preamble, o)
	}
	if err == nil {
		// The run may continue without a journal. If this one stayed, it would wrongly say that no host has started.
		if err = s.setLast(summary); err != nil {
			w.sink.discard()
		}
	}
	if err != nil {
		s.ForgetLast()
		return nil, err
	}
	return w, nil
}

// preamble returns the three lines that come before the entries.
func (r *Run) preamble() []byte {
	return slices.Concat(header{Version: version}.encode(), encodeLine(r.Summary), encodeLine(r.Plan))
}

// ErrRunning means that another process is working on a run.
var ErrRunning = errors.New("it is still running")

// Reopen takes the journal of an earlier run in order to resume it. It also returns the run's current state.
func (s Runs) Reopen(ctx context.Context, id string, o Options) (*Writer, *Run, error) {
	sink, stored, err := s.storage().reopen(ctx, id, o)
	if err != nil {
		return nil, nil, fmt.Errorf("run %s: %w", id, err)
	}
	run := *stored
	run.Entries = slices.Clone(run.Entries)
	return &Writer{runs: s, sink: sink, run: stored}, &run, nil
}

// MakeLast makes this the run that "last", @failed and @lost refer to.
func (w *Writer) MakeLast() error {
	if w.runs.KeepLast {
		return nil
	}
	last, err := w.runs.Last.Get()
	if err == nil && last.ID == w.run.ID && (!w.run.Rollout || last.Rollout == w.run.ID) {
		return nil
	}
	return w.runs.setLast(w.run.Summary)
}

// Add records an entry. The entry is certain to last only after [Writer.Sync].
// If the journal cannot be written, the run continues, and Close tries to write it again.
func (w *Writer) Add(e Entry) {
	if w == nil {
		return
	}
	e.Time = w.runs.now().UTC().Truncate(time.Millisecond)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	if w.run.size > maxSizeWithOutput {
		e = truncateOutput(e)
	}
	line := encodeEntry(e, w.run.Entries[e.Host])
	w.run.size += int64(len(line))
	w.sink.append(line)
	// The output is only stored. Keeping it for every host would take too much memory.
	w.run.Entries[e.Host] = truncateOutput(e)
}

// maxSizeWithOutput is the size from which a journal keeps no more output.
// That leaves room for the remaining entries, within what a reader accepts from a bucket.
const maxSizeWithOutput = maxJournalSize / 2

// truncateOutput returns an entry whose output, if it had any, is empty and is marked as truncated.
func truncateOutput(e Entry) Entry {
	if e.Result != nil {
		result := *e.Result
		result.Output = result.emptied()
		e.Result = &result
	}
	e.WorkOutput = e.WorkOutput.emptied()
	return e
}

func (o Output) emptied() Output {
	return Output{Kept: o.Kept, Truncated: o.Truncated || len(o.Stdout)+len(o.Stderr) > 0}
}

// encodeEntry returns the line for an entry, without any details that the host's previous entry has too.
func encodeEntry(e, previous Entry) []byte {
	hasDetails := e.Patch != nil || len(e.Units) > 0
	if hasDetails && e.Patch == previous.Patch && slices.Equal(e.Units, previous.Units) {
		e.Details = Details{}
		e.SameDetails = true
	}
	return encodeLine(e)
}

// ErrClosed means that the run has been cut off, so that its journal takes no more entries.
var ErrClosed = errors.New("the journal is closed")

// Sync waits until every entry added so far is stored. If it returns an error, the caller must not start the stage
// that its entry announces. For a journal that is not Required, the only errors are [ErrClosed] and that of Err.
func (w *Writer) Sync() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	closed := w.closed
	w.mu.Unlock()
	if closed {
		return ErrClosed
	}
	return w.sink.sync()
}

// Err returns an error that wraps [cause.ErrCutOff] once the run may start nothing more.
func (w *Writer) Err() error {
	if w == nil {
		return nil
	}
	return w.sink.err()
}

// Close finishes the journal, so that another process can resume it. Entries that are added later are dropped.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	wasClosed := w.closed
	w.closed = true
	w.mu.Unlock()
	if wasClosed {
		return nil
	}
	return w.sink.close(w.run)
}
