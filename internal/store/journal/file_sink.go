package journal

import (
	"errors"
	"os"
	"sync"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/filelock"
)

// A fileSink appends to a journal's file, which it keeps locked. A line survives if the process
// is killed, but survives a crash of the machine only after sync.
type fileSink struct {
	Options

	mu   sync.Mutex
	file *os.File
	// size is the length of the file, and synced is how many of its bytes are known to be on disk.
	size, synced int64
	// writeErr is the first write error of a journal that is not Required.
	writeErr error
	// unwritten holds the entries of a Required journal that could not be written yet.
	unwritten []byte
	// behind is what the header says.
	behind bool
	closed bool

	// syncMu is held during an fsync. The sync calls that queue behind it can then share the next one.
	syncMu sync.Mutex
}

// writeHeader overwrites the first line in place.
func (s *fileSink) writeHeader(h header) error {
	_, err := s.file.WriteAt(h.encode(), 0)
	return err
}

func (s *fileSink) write(b []byte) error {
	if s.DiskError != nil {
		if err := s.DiskError(); err != nil {
			return err
		}
	}
	_, err := s.file.WriteAt(b, s.size)
	if err == nil {
		s.size += int64(len(b))
	}
	return err
}

// flush tries again to write the unwritten entries. The caller must hold s.mu.
func (s *fileSink) flush() error {
	if len(s.unwritten) == 0 {
		return nil
	}
	err := s.write(s.unwritten)
	if err == nil {
		s.unwritten = s.unwritten[:0]
	}
	if isBehind := err != nil; isBehind != s.behind {
		s.behind = isBehind
		_ = s.writeHeader(header{Version: version, Behind: isBehind}) // overwriting usually works even on a full disk
	}
	return err
}

func (s *fileSink) append(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Required:
		s.unwritten = append(s.unwritten, line...)
		_ = s.flush() // sync and close report it
	case s.writeErr == nil:
		if err := s.write(line); err != nil {
			s.markIncomplete(err)
		}
	}
}

// markIncomplete makes readers refuse the journal after a write error. If they trusted a journal that lacks a host's
// start, resume would run that host's work a second time. The caller must hold s.mu.
func (s *fileSink) markIncomplete(err error) {
	if s.writeErr != nil || s.closed {
		return
	}
	s.writeErr = err
	// Overwriting the first line usually works even on a full disk.
	// If not, the file is emptied, which readers also refuse.
	if err := s.writeHeader(header{Version: version, Incomplete: true}); err != nil {
		_ = s.file.Truncate(0)
	}
	if s.Warn != nil {
		s.Warn(err)
	}
}

func (s *fileSink) sync() error {
	s.mu.Lock()
	err := ErrClosed
	if !s.closed {
		err = s.flush()
	}
	wanted := s.size
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.syncTo(wanted)
}

// syncTo calls fsync, unless another call has already synced the first wanted bytes of the file.
// It does not hold s.mu during the fsync, so that other hosts can add entries meanwhile.
func (s *fileSink) syncTo(wanted int64) error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()

	s.mu.Lock()
	size := s.size
	needed := s.synced < wanted && s.writeErr == nil && !s.closed
	s.mu.Unlock()
	if !needed {
		return nil
	}

	err := s.file.Sync()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.Required {
		return err
	}
	s.synced = size
	if err != nil {
		s.markIncomplete(err)
	}
	return nil
}

// err is always nil, because nobody can take a file from a process that is alive.
func (*fileSink) err() error { return nil }

func (s *fileSink) close(run *Run) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	defer s.release()
	if s.writeErr != nil {
		return s.rewrite(run)
	}
	if err := s.flush(); err != nil {
		return err
	}
	err := s.writeHeader(header{Version: version, Size: s.size, Counts: run.Counts()})
	return errors.Join(err, s.file.Sync())
}

// rewrite writes the whole journal from memory after a write error, in case the disk has free space by now.
func (s *fileSink) rewrite(run *Run) error {
	content := run.preamble()
	for _, e := range run.Entries {
		content = append(content, encodeLine(e)...)
	}
	return atomicfile.Replace(s.file.Name(), content, 0o600)
}

func (s *fileSink) discard() {
	_ = os.Remove(s.file.Name())
	s.release()
}

func (s *fileSink) release() { _ = filelock.Release(s.file) }
