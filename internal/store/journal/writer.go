package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/filelock"
)

// A Writer adds to the journal of a run in progress, which it keeps locked. It is safe for
// concurrent use. A nil Writer records nothing.
type Writer struct {
	// Warn, if set, is told the first failure to write. Set it before any other use.
	Warn func(error)

	store Runs

	mu   sync.Mutex
	file *os.File
	run  *Run
	// size is that of the file, and synced how much of it is known to be on disk.
	size, synced int64
	// err is the first failure to write.
	err    error
	closed bool

	// syncing lets one call wait for the disk on behalf of all that queue behind it.
	syncing sync.Mutex
}

// Begin starts the journal of a new run, which becomes the last run.
func (s Runs) Begin(about Summary, plan Plan) (*Writer, error) {
	w := &Writer{store: s, run: &Run{Summary: about, Plan: plan, Entries: newEntries(len(plan.Hosts))}}
	err := w.create()
	if err == nil {
		err = s.setLast(about.ID)
	}
	if err != nil {
		s.forgetLast()
		if w.file != nil { // the run goes on without it, so it would wrongly say that no host has begun
			_ = os.Remove(w.file.Name())
		}
		w.closeFile()
		return nil, err
	}
	return w, nil
}

func (w *Writer) create() (err error) {
	head := w.head()
	if tooLong(head) {
		return errTooLong
	}
	if err := os.MkdirAll(w.store.Dir, 0o700); err != nil {
		return err
	}
	w.file, err = os.OpenFile(w.store.path(w.run.ID), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = lock(w.file)
	if err == nil {
		err = w.append(head)
	}
	if err != nil {
		return err
	}
	// The file's name must outlast a crash too.
	dir, err := os.Open(w.store.Dir)
	if err != nil {
		return err
	}
	return errors.Join(w.file.Sync(), dir.Sync(), dir.Close())
}

func (w *Writer) head() []byte {
	return slices.Concat(summary{Version: version}.line(), line(w.run.Summary), line(w.run.Plan))
}

func (w *Writer) closeFile() {
	if w.file != nil {
		_ = w.file.Close()
	}
}

// ErrRunning means that another process is at work on a run.
var ErrRunning = errors.New("it is still running")

// Reopen takes a run over, to add to it. It returns the run as it stands.
func (s Runs) Reopen(id string) (*Writer, *Run, error) {
	file, err := os.OpenFile(s.path(id), os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	w := &Writer{store: s, file: file}
	if err := w.takeOver(); err != nil {
		w.closeFile()
		return nil, nil, fmt.Errorf("run %s: %w", id, err)
	}
	run := *w.run
	run.Entries = slices.Clone(run.Entries)
	return w, &run, nil
}

func (w *Writer) takeOver() (err error) {
	if err := lock(w.file); err != nil {
		return err
	}
	w.run, w.size, err = read(w.file)
	if err != nil {
		return err
	}
	// The summary is outdated from now on, and the next entry must not be joined to a torn one.
	_, err = w.file.WriteAt(summary{Version: version}.line(), 0)
	return errors.Join(err, w.file.Truncate(w.size))
}

// lock waits a moment, because a reader holds the lock briefly to see whether a run is going on.
func lock(file *os.File) error {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	err := filelock.Wait(ctx, file)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrRunning
	}
	return err
}

// MakeLast makes this the run that "last", @failed and @lost refer to.
func (w *Writer) MakeLast() error {
	if last, err := w.store.Last.Get(); err == nil && last.ID == w.run.ID {
		return nil
	}
	return w.store.setLast(w.run.ID)
}

func (w *Writer) append(b []byte) error {
	_, err := w.file.WriteAt(b, w.size)
	w.size += int64(len(b))
	return err
}

// Add records an entry. It then outlasts the process, but not yet a crash of the machine: see Sync.
// If the file cannot be written, the run goes on, and Close tries again.
func (w *Writer) Add(e Entry) {
	if w == nil {
		return
	}
	encoded := line(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	if r := e.Result; r != nil && len(r.Stdout)+len(r.Stderr) > 0 { // too much to keep for every host
		brief := *r
		brief.Stdout = nil
		brief.Stderr = nil
		brief.Truncated = true
		e.Result = &brief
	}
	w.run.Entries[e.Host] = e
	if w.err == nil {
		w.fail(w.append(encoded))
	}
}

// fail marks the journal as incomplete, unless err is nil. If a host's start were
// missing from a journal that is still believed, resume would run its work again.
func (w *Writer) fail(err error) {
	if err == nil || w.err != nil || w.closed {
		return
	}
	w.err = err
	// Overwriting the first line usually works even on a full disk.
	// If not, the file is emptied, which readers also refuse.
	if _, err := w.file.WriteAt(summary{Version: version, Incomplete: true}.line(), 0); err != nil {
		_ = w.file.Truncate(0)
	}
	if w.Warn != nil {
		w.Warn(err)
	}
}

// Sync returns once all that has been added is on disk. It reports false if the journal
// is closed: an entry has then not been recorded, and what it announces must not be done.
func (w *Writer) Sync() bool {
	if w == nil {
		return true
	}
	w.mu.Lock()
	wanted := w.size
	open := !w.closed
	w.mu.Unlock()
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	size := w.size
	needed := w.synced < wanted && w.err == nil && !w.closed
	w.mu.Unlock()
	if needed {
		err := w.file.Sync()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.synced = size
		w.fail(err)
	}
	return open
}

// Close ends the record, and lets go of the run. Later entries are dropped.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	defer w.closeFile()
	if w.err != nil {
		return w.rewrite()
	}
	_, err := w.file.WriteAt(summary{Version: version, Size: w.size, Counts: w.run.Counts()}.line(), 0)
	return errors.Join(err, w.file.Sync())
}

// rewrite is the last try at a journal that could not be written, in case there is room by now.
func (w *Writer) rewrite() error {
	content := w.head()
	for _, e := range w.run.Entries {
		content = append(content, line(e)...)
	}
	return atomicfile.Replace(w.file.Name(), content, 0o600)
}
