package journal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// files keeps each journal as a file in a local folder. The process that works on a run holds a lock on its file.
type files struct{ dir string }

const extension = ".jsonl"

func (f files) path(id string) string { return filepath.Join(f.dir, id+extension) }

func (f files) abandonedPath(id string) string { return filepath.Join(f.dir, id+abandonedExtension) }

func (f files) create(_ context.Context, summary Summary, preamble []byte, o Options) (sink, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.path(summary.ID), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	s := &fileSink{file: file}
	if err := f.start(s, preamble); err != nil {
		s.discard()
		return nil, err
	}
	s.Options = o
	return s, nil
}

func (f files) start(s *fileSink, preamble []byte) error {
	if err := lock(s.file); err != nil {
		return err
	}
	if err := s.write(preamble); err != nil {
		return err
	}
	// Sync the folder too, so that the file's directory entry survives a crash.
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(s.file.Sync(), dir.Sync(), dir.Close())
}

func (f files) reopen(_ context.Context, id string, o Options) (_ sink, run *Run, err error) {
	s := &fileSink{Options: o}
	if s.file, err = os.OpenFile(f.path(id), os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if err = lock(s.file); err == nil {
		run, err = readFile(s.file)
	}
	if err == nil {
		s.size = run.size
		// Clear the header's counts, which new entries will make stale.
		// Cut off any partly written last line, so that the next entry is not joined to it.
		err = errors.Join(s.writeHeader(header{Version: version}), s.file.Truncate(s.size))
	}
	if err != nil {
		s.release()
		return nil, nil, err
	}
	return s, run, nil
}

// lock locks a journal, or returns ErrRunning.
// It retries for a moment, because a reader holds the lock briefly to test whether a run is in progress.
func lock(file *os.File) error {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	err := filelock.Wait(ctx, file)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrRunning
	}
	return err
}

func readFile(file *os.File) (*Run, error) {
	return parse(file.Name(), io.NewSectionReader(file, 0, math.MaxInt64))
}

func (f files) read(id string) (*Run, error) {
	file, err := os.Open(f.path(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	running := filelock.IsHeld(file)
	run, err := readFile(file)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	run.Running = running
	run.Abandoned = exists(f.abandonedPath(id))
	run.Changed = info.ModTime()
	return run, nil
}

// summaryReaders are reused, because a listing reads only the start of many files.
var summaryReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 1024) }}

func (f files) readEnded(id string) (l Listed, err error) {
	file, err := os.Open(f.path(id))
	if err != nil {
		return l, err
	}
	defer file.Close()
	buffer := summaryReaders.Get().(*bufio.Reader)
	defer summaryReaders.Put(buffer)
	buffer.Reset(file)
	lines := lineReader{in: buffer}
	head, err := lines.readSummary(&l.Summary)
	if err != nil {
		return l, describeReadError(file.Name(), err)
	}
	if size, _ := file.Seek(0, io.SeekEnd); size == head.Size {
		l.Counts = head.Counts
	}
	return l, nil
}

func (files) maxReaders() int { return min(runtime.NumCPU(), 8) }

func (f files) list() ([]storedRun, error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var runs []storedRun
	abandoned := map[string]bool{}
	for _, entry := range entries { // an id's ".abandoned" sorts before its ".jsonl"
		if id, ok := strings.CutSuffix(entry.Name(), abandonedExtension); ok {
			abandoned[id] = true
		}
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok {
			modified := func() time.Time {
				if info, err := entry.Info(); err == nil {
					return info.ModTime()
				}
				return time.Now() // it has just been removed
			}
			runs = append(runs, storedRun{id: id, abandoned: abandoned[id], modified: modified})
		}
	}
	return runs, err
}

func (f files) has(id string) bool { return id == filepath.Base(id) && exists(f.path(id)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f files) abandon(id string) error { return os.WriteFile(f.abandonedPath(id), nil, 0o600) }

func (f files) removeUnlessRunning(id string) bool {
	file, err := os.Open(f.path(id))
	if err != nil {
		return false
	}
	defer file.Close()
	if filelock.IsHeld(file) {
		return false
	}
	_ = os.Remove(f.abandonedPath(id))
	return os.Remove(file.Name()) == nil
}

// takeOver cannot take a file from a process that is alive, and need not take it from one that is dead.
func (f files) takeOver(seen *Run) error {
	run, err := f.read(seen.ID)
	if err == nil && run.Running {
		return ErrRunning
	}
	return err
}

// fence has nothing to do, because a dead process writes nothing.
func (files) fence(string, string) error { return nil }

// adopt moves the journal, since both are in one state folder.
func (f files) adopt(from files, run *Run) error {
	err := os.Rename(from.path(run.ID), f.path(run.ID))
	if errors.Is(err, fs.ErrNotExist) { // another process has just moved it
		return nil
	}
	return err
}
