package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/internal/store/runner"
	"github.com/cloudroster/roster/sshrun"
)

// A Bucket holds journals where several machines can use them.
//
// An object cannot be appended to, so a journal is numbered pieces that never change, and a head that says who writes
// them. The pieces are also a fence. Whoever creates the next piece makes the old writer's next write fail, and that
// writer starts no stage before its write has succeeded.
type Bucket struct {
	Backend backend.Backend
	// Prefix starts the key of each object.
	Prefix  string
	Runners *runner.Registry
}

// A head is written when a run begins, is resumed or ends.
type head struct {
	record.Header
	Summary Summary `json:"summary"`
	// Runner is the process that writes the journal. It is "" once that has closed it.
	Runner string `json:"runner,omitempty"`
	// Unconfirmed is set if the run did not wait for its entries to be written, and has not closed the journal.
	// It may then have started hosts that have no entry.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Pieces is the least number of pieces that the journal has.
	Pieces int `json:"pieces"`
	// Counts is set once the journal has been closed.
	Counts map[sshrun.Status]int `json:"counts,omitempty"`

	id, version string
}

// FormatVersion implements record.Record.
func (*head) FormatVersion() int { return 1 }

const headExtension = ".json"

// isID keeps a key in the bucket from becoming a path on this machine.
var isID = regexp.MustCompile(`^[0-9a-z]{1,32}$`).MatchString

func (b *Bucket) headKey(id string) string { return b.Prefix + id + headExtension }

func (b *Bucket) abandonedKey(id string) string { return b.Prefix + id + abandonedExtension }

func (b *Bucket) readHead(id string) (*head, error) {
	if !isID(id) {
		return nil, fmt.Errorf("run %.40q: %w", id, fs.ErrNotExist)
	}
	object, err := b.Backend.Get(b.headKey(id))
	if err != nil {
		return nil, err
	}
	h := &head{id: id, version: object.Version}
	where := b.Backend.Where(b.headKey(id))
	if tooLong(object.Content) {
		return nil, describeReadError(where, errTooLong)
	}
	err = record.Decode(where, object.Content, h)
	h.Summary.ID = id
	return h, err
}

// writeHead stores a head, if nobody has changed it since it was read.
func (b *Bucket) writeHead(h *head) error {
	content, _ := record.Encode(h) // every type in a journal can be encoded
	version, err := backend.Put(b.Backend, b.headKey(h.id), content, h.version)
	if err == nil {
		h.version = version
	}
	return err
}

func (b *Bucket) isRunning(h *head) (bool, error) {
	if h.Runner == "" {
		return false, nil
	}
	return b.Runners.IsAlive(h.Runner)
}

func (b *Bucket) create(ctx context.Context, summary Summary, preamble []byte, o Options) (sink, error) {
	s, err := b.newSink(ctx, &head{id: summary.ID, Summary: summary, Unconfirmed: !o.Required}, o)
	if err != nil {
		return nil, err
	}
	// The head comes second, so that no run is listed before it can be read.
	err = s.write([][]byte{preamble})
	if err == nil {
		err = s.claimHead()
	}
	if err != nil {
		s.runner.Release()
		return nil, err
	}
	return s, nil
}

func (b *Bucket) reopen(ctx context.Context, id string, o Options) (sink, *Run, error) {
	h, err := b.readHead(id)
	if err != nil {
		return nil, nil, err
	}
	// A reader could not tell which hosts a second writer has started without an entry.
	o.Required = true
	s, err := b.newSink(ctx, h, o)
	if err != nil {
		return nil, nil, err
	}
	run, err := b.takeJournal(s)
	if errors.Is(err, runner.ErrAlive) || errors.Is(err, backend.ErrConflict) {
		err = ErrRunning
	}
	if err != nil {
		s.runner.Release()
		return nil, nil, err
	}
	return s, run, nil
}

// takeJournal makes s the only writer of a journal that exists, and then reads it.
func (b *Bucket) takeJournal(s *pieceSink) (_ *Run, err error) {
	if earlier := s.head.Runner; earlier != "" {
		if err := b.Runners.Revoke(earlier); err != nil {
			return nil, err
		}
	}
	if err := s.claimHead(); err != nil {
		return nil, err
	}
	if s.pieces, err = b.addFence(s.head.id, s.runner.ID); err != nil {
		return nil, err
	}
	if s.pieces == 0 {
		return nil, ErrRunning
	}
	return b.readPieces(s.head, false)
}

func (b *Bucket) read(id string) (*Run, error) {
	h, err := b.readHead(id)
	if err != nil {
		return nil, err
	}
	running, err := b.isRunning(h)
	if err != nil {
		return nil, err
	}
	run, err := b.readPieces(h, running)
	if err != nil {
		return nil, err
	}
	if running {
		run.Silence = b.Runners.Silence(h.Runner)
	}
	_, err = b.Backend.Get(b.abandonedKey(id))
	run.Abandoned = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return run, err
}

func (b *Bucket) readEnded(id string) (Listed, error) {
	h, err := b.readHead(id)
	if err != nil {
		return Listed{}, err
	}
	return Listed{Summary: h.Summary, Counts: h.Counts}, nil
}

func (*Bucket) maxReaders() int { return 32 }

func (b *Bucket) list() (runs []storedRun, _ error) {
	objects, err := b.Backend.List(b.Prefix)
	abandoned := map[string]bool{}
	for _, object := range objects { // an id's ".abandoned" sorts before its ".json"
		name := strings.TrimPrefix(object.Key, b.Prefix)
		if id, ok := strings.CutSuffix(name, abandonedExtension); ok {
			abandoned[id] = true
		}
		if id, ok := strings.CutSuffix(name, headExtension); ok && isID(id) {
			modified := func() time.Time { return object.Modified }
			runs = append(runs, storedRun{id: id, abandoned: abandoned[id], modified: modified})
		}
	}
	return runs, err
}

func (b *Bucket) has(id string) bool {
	_, err := b.readHead(id)
	return err == nil
}

func (b *Bucket) abandon(id string) error {
	_, err := b.Backend.Create(b.abandonedKey(id), nil)
	return backend.IgnoreConflict(err)
}

func (b *Bucket) removeUnlessRunning(id string) bool {
	h, err := b.readHead(id)
	if err != nil {
		return false
	}
	running, err := b.isRunning(h)
	return err == nil && !running && b.remove(id)
}

// remove deletes the head first, so that nobody reads a journal that has lost some of its pieces.
func (b *Bucket) remove(id string) (removed bool) {
	pieces, err := b.Backend.List(b.piecesPrefix(id))
	if err != nil || b.Backend.Delete(b.headKey(id)) != nil {
		return false
	}
	for _, piece := range pieces {
		_ = b.Backend.Delete(piece.Key)
	}
	_ = b.Backend.Delete(b.abandonedKey(id))
	return true
}

func (b *Bucket) takeOver(run *Run) error {
	h, err := b.readHead(run.ID)
	if err != nil || h.Runner == "" {
		return err
	}
	if h.Runner != run.runner {
		return errors.New("someone else has resumed it meanwhile")
	}
	if err := b.Runners.TakeOver(h.Runner); err != nil {
		return err
	}
	return b.fence(run.ID, h.Runner)
}

func (b *Bucket) fence(id, runner string) error {
	_, err := b.addFence(id, runner)
	return err
}

// adopt uploads the journal, and leaves the file. It continues an upload that was cut short.
func (b *Bucket) adopt(from files, run *Run) error {
	if !isID(run.ID) || b.has(run.ID) {
		return nil
	}
	content, err := os.ReadFile(from.path(run.ID))
	if err != nil {
		return err
	}
	parsed, err := parse(from.path(run.ID), bytes.NewReader(content))
	if err != nil {
		return err
	}
	content = content[:parsed.size]
	if run.HadInput() {
		content = withoutOutput(content)
	}
	h := &head{id: run.ID, Summary: run.Summary, Counts: run.Counts()}
	for rest := content; len(rest) > 0; h.Pieces++ {
		var lines []byte
		lines, rest = cutPiece(rest)
		if _, err := b.Backend.Create(b.pieceKey(run.ID, h.Pieces), encodePiece("", lines)); backend.IgnoreConflict(err) != nil {
			return err
		}
	}
	return backend.IgnoreConflict(b.writeHead(h))
}
