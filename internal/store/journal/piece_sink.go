package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/base/batch"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/runner"
)

// A pieceSink writes a journal to a bucket. The lines of all the hosts that are in progress share a piece.
type pieceSink struct {
	Options
	bucket *Bucket
	// ctx ends the wait for a bucket that is unavailable.
	ctx      context.Context
	runner   *runner.Runner
	head     *head
	queue    batch.Queue[[]byte]
	warnOnce sync.Once

	// confirmedAt is when the last piece that was written was sent.
	confirmedAt atomic.Pointer[time.Time]
	// isFenced is set once another process has written the next piece.
	isFenced atomic.Bool

	// Only write uses these.
	pieces int
	// inDoubt is the next piece, from its first try until it is known to be written.
	inDoubt []byte
	// unwritten holds the lines that come after that piece.
	unwritten []byte
}

func (b *Bucket) newSink(ctx context.Context, h *head, o Options) (_ *pieceSink, err error) {
	s := &pieceSink{Options: o, bucket: b, ctx: ctx, head: h}
	s.confirmedAt.Store(new(time.Time))
	s.queue.Write = func(lines [][]byte) error {
		err := s.write(lines)
		if err != nil && !s.Required && s.Warn != nil {
			s.warnOnce.Do(func() { s.Warn(err) })
		}
		return err
	}
	s.runner, err = b.Runners.Hold(ctx)
	return s, err
}

// claimHead names this process in the head.
func (s *pieceSink) claimHead() error {
	s.head.Runner = s.runner.ID
	s.head.Counts = nil
	s.head.Pieces = max(s.head.Pieces, s.pieces)
	return s.bucket.writeHead(s.head)
}

func (s *pieceSink) append(line []byte) { s.queue.Add(line) }

// write stores lines, and any that could not be stored before. If the last piece is no longer fresh,
// it writes one even with no lines, which shows that nobody has fenced the journal since.
func (s *pieceSink) write(lines [][]byte) error {
	s.unwritten = slices.Concat(append([][]byte{s.unwritten}, lines...)...)
	for !s.isFenced.Load() {
		if s.inDoubt == nil {
			if len(s.unwritten) == 0 && s.isFresh() {
				return nil
			}
			var next []byte
			next, s.unwritten = cutPiece(s.unwritten)
			s.inDoubt = encodePiece(s.runner.ID, next)
		}
		if err := s.writePiece(); err != nil {
			return err
		}
	}
	return s.runner.CutOff(runner.ErrTakenOver) // a fence follows the end of the lease, which all the process's runs share
}

func (s *pieceSink) isFresh() bool { return runner.IsFresh(*s.confirmedAt.Load()) }

// writePiece makes one try at creating s.inDoubt.
func (s *pieceSink) writePiece() error {
	key := s.bucket.pieceKey(s.head.id, s.pieces)
	sent := time.Now()
	_, err := s.bucket.Backend.Create(key, s.inDoubt)
	if err == nil {
		s.confirmedAt.Store(&sent)
	}
	if errors.Is(err, backend.ErrConflict) { // an earlier try may have succeeded, though it seemed to fail
		var existing backend.Object
		existing, err = s.bucket.Backend.Get(key)
		s.isFenced.Store(err == nil && !bytes.Equal(existing.Content, s.inDoubt))
		s.confirmedAt.Store(new(time.Time)) // that try may be old
	}
	if err == nil {
		s.pieces++
		s.inDoubt = nil
	}
	return err
}

func (s *pieceSink) sync() error {
	if !s.Required {
		return s.err()
	}
	for {
		err := s.runner.KeepTrying(s.ctx, func() error { return s.queue.Add(nil).Wait() })
		switch {
		case errors.Is(err, cause.ErrCutOff), err != nil && errors.Is(err, s.ctx.Err()):
			return err
		case err != nil: // unlike a full disk, this must stop even the stages that are safe to repeat
			return s.runner.CutOff(fmt.Errorf("%w: %w", cause.ErrCutOff, err))
		case s.isFresh(): // the process may have stalled since the write
			return nil
		}
	}
}

func (s *pieceSink) err() error {
	if s.isFenced.Load() {
		return runner.ErrTakenOver
	}
	return s.runner.Err()
}

func (s *pieceSink) close(run *Run) error {
	defer s.runner.Release()
	if err := s.queue.Add(nil).Wait(); err != nil {
		return err
	}
	s.head.Runner = ""
	s.head.Pieces = s.pieces
	s.head.Counts = run.Counts()
	if !s.Required { // a successor, which is always Required, cannot speak for the first writer
		s.head.Unconfirmed = false
	}
	err := s.bucket.writeHead(s.head)
	if errors.Is(err, backend.ErrConflict) {
		return runner.ErrTakenOver
	}
	return err
}

func (s *pieceSink) discard() {
	defer s.runner.Release()
	s.bucket.remove(s.head.id)
}
