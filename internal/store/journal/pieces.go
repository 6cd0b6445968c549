package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/sshrun"
)

// A piece is a line that names its writer, and then whole lines of the journal. A fence has no such lines.

const (
	// pieceSize is the most that a piece holds, unless it has only one line.
	pieceSize = 4 << 20
	// maxJournalSize limits all the pieces of one run.
	maxJournalSize = 512 << 20
)

func (b *Bucket) piecesPrefix(id string) string { return b.Prefix + id + "/" }

// pieceKey takes an index from 0.
func (b *Bucket) pieceKey(id string, index int) string {
	return fmt.Sprintf("%s%06d", b.piecesPrefix(id), index+1)
}

func encodePiece(writer string, lines []byte) []byte {
	return slices.Concat(encodeLine(struct {
		Writer string `json:"writer"`
	}{writer}), lines)
}

// cutPiece returns the lines that go in the next piece, and the rest.
func cutPiece(lines []byte) (piece, rest []byte) {
	if len(lines) <= pieceSize {
		return lines, nil
	}
	end := bytes.LastIndexByte(lines[:pieceSize], '\n')
	if end < 0 {
		end = bytes.IndexByte(lines, '\n')
	}
	return lines[:end+1], lines[end+1:]
}

// countPieces returns the number of a journal's pieces. It refuses a journal with a gap, as a lifecycle rule can leave.
func (b *Bucket) countPieces(id string) (int, error) {
	pieces, err := b.Backend.List(b.piecesPrefix(id))
	if err != nil {
		return 0, err
	}
	var size int64
	for i, piece := range pieces {
		if piece.Key != b.pieceKey(id, i) {
			return 0, b.missingPiece(id, i)
		}
		size += piece.Size
		if piece.Size < 0 || size > maxJournalSize {
			return 0, fmt.Errorf("%s is past the limit of 512 MiB", b.Backend.Where(b.piecesPrefix(id)))
		}
	}
	return len(pieces), nil
}

// errMissingPiece does not wrap fs.ErrNotExist, which would mean that there is no such run.
var errMissingPiece = errors.New("is missing, so the run's journal is damaged")

func (b *Bucket) missingPiece(id string, index int) error {
	return fmt.Errorf("%s %w", b.Backend.Where(b.pieceKey(id, index)), errMissingPiece)
}

// addFence creates a journal's next piece, for as long as its head names a runner.
// It returns the number of pieces then, or 0 if the head names another runner, or there is none.
func (b *Bucket) addFence(id, runner string) (pieces int, _ error) {
	for isFirstTry := true; ; isFirstTry = false {
		// The head is read after the listing. A new writer changes the head before it adds a piece, so it is never fenced.
		count, err := b.countPieces(id)
		if err != nil {
			return 0, err
		}
		h, err := b.readHead(id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return 0, nil
		case err != nil || h.Runner != runner:
			return 0, err
		case count < h.Pieces && isFirstTry:
			continue // the head is newer than the listing
		case count < h.Pieces:
			return 0, b.missingPiece(id, count)
		}
		if _, err := b.Backend.Create(b.pieceKey(id, count), encodePiece("fence", nil)); !errors.Is(err, backend.ErrConflict) {
			return count + 1, err
		}
	}
}

// readPieces reads the journal that a head belongs to.
func (b *Bucket) readPieces(h *head, running bool) (*Run, error) {
	count, err := b.countPieces(h.id)
	if err != nil {
		return nil, err
	}
	if count < max(h.Pieces, 1) {
		return nil, b.missingPiece(h.id, count)
	}
	pieces := make([]io.Reader, count)
	var group errgroup.Group
	group.SetLimit(b.maxReaders())
	for i := range pieces {
		group.Go(func() error {
			object, err := b.Backend.Get(b.pieceKey(h.id, i))
			if errors.Is(err, fs.ErrNotExist) {
				return b.missingPiece(h.id, i)
			}
			_, lines, _ := bytes.Cut(object.Content, []byte("\n"))
			pieces[i] = bytes.NewReader(lines)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	run, err := parse(b.Backend.Where(b.headKey(h.id)), io.MultiReader(pieces...))
	if err != nil {
		return nil, err
	}
	run.ID = h.id
	run.Changed = run.Time
	for _, e := range run.Entries {
		if e.Time.After(run.Changed) {
			run.Changed = e.Time
		}
	}
	run.runner = h.Runner
	run.unconfirmed = h.Unconfirmed
	if run.Running = running; !running {
		run.AssumeEnded()
	}
	return run, nil
}

// unconfirmedEntry stands for a host that may have been started without an entry.
func (r *Run) unconfirmedEntry(host int) Entry {
	const message = "roster ended before it had recorded this host, so the work may have started"
	e := Entry{Host: host, Result: &Result{Status: sshrun.Lost, Exit: -1, Error: message}}
	if slices.Contains(r.Stages, Work) {
		e.Stage = Work
	}
	return e
}
