package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
)

// An operation holds the resources of one call in progress, such as Run or Connect: a connector, and perhaps
// a journal. The call itself ends the operation, unless [Fleet.Close] does so first from another goroutine.
type operation struct {
	fleet     *Fleet
	connector *connect.Connector
	cancel    context.CancelFunc
	// released is closed once the operation has ended, and has released everything.
	released chan struct{}

	mu      sync.Mutex
	ended   bool
	journal *journal.Writer
	// cleanups are called when the operation ends, the latest first.
	cleanups []func()
}

// beginOperation returns a new operation, and a context that is canceled when the operation ends.
func (f *Fleet) beginOperation(ctx context.Context) (context.Context, *operation, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, nil, errClosed
	}
	if f.connector == nil {
		var err error
		if f.connector, err = f.newConnector(); err != nil {
			return nil, nil, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	op := &operation{fleet: f, connector: f.connector, cancel: cancel, released: make(chan struct{})}
	f.operations[op] = true
	return ctx, op, nil
}

func (f *Fleet) newConnector() (*connect.Connector, error) {
	return connect.New(connect.Options{
		Account:        f.clouds.Account,
		Instances:      f.allInstances,
		Relist:         f.clouds.Relist,
		Store:          f.store,
		Policy:         f.options.HostKeys,
		ConnectTimeout: f.options.ConnectTimeout,
		KeepAlive:      f.options.KeepAlive,
		IdleFiles:      f.fileBudget().idle,
		Prompt:         f.options.Prompt,
		Log:            f.options.Log,
	})
}

// attachJournal makes the operation close a journal when it ends.
func (op *operation) attachJournal(w *journal.Writer) error {
	if !op.unlessEnded(func() { op.journal = w }) {
		return errors.Join(errClosed, w.Close())
	}
	return nil
}

// onEnd makes the operation call cleanup when it ends, after it has closed its journal.
func (op *operation) onEnd(cleanup func()) error {
	if !op.unlessEnded(func() { op.cleanups = append(op.cleanups, cleanup) }) {
		cleanup()
		return errClosed
	}
	return nil
}

// unlessEnded calls change, and reports true, if the operation has not ended.
func (op *operation) unlessEnded(change func()) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	if !op.ended {
		change()
	}
	return !op.ended
}

// end cancels the operation and releases its resources. It may be called more than once.
func (op *operation) end() {
	op.mu.Lock()
	wasEnded := op.ended
	op.ended = true
	op.mu.Unlock()
	if wasEnded {
		<-op.released
		return
	}
	defer close(op.released)
	op.cancel()
	// Close the journal before the connections, so that errors from closing them are not recorded as results.
	// Then mark the run as the last one again. Another run may have started in the meantime,
	// but "last" means the run that ended most recently.
	if op.journal != nil {
		op.closeJournal()
	}
	for _, cleanup := range slices.Backward(op.cleanups) {
		cleanup()
	}
	if op.fleet.removeOperation(op) {
		op.connector.Close()
	}
}

func (op *operation) closeJournal() {
	wasCutOff := op.journal.Err() != nil // the run has reported that
	err := cmp.Or(op.journal.Close(), op.journal.MakeLast())
	switch {
	case err == nil, wasCutOff:
	case errors.Is(err, backend.ErrUnavailable):
		op.fleet.alert("the end of the run cannot be recorded, so history may show its last hosts as lost: " + err.Error())
	default:
		op.fleet.alertNotRecorded(err)
	}
}

// removeOperation reports whether the operation was the last one that needed the connector.
func (f *Fleet) removeOperation(op *operation) (wasLast bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.operations, op)
	if f.closed || len(f.operations) > 0 || f.options.KeepConnections {
		return false
	}
	f.connector = nil
	return true
}
