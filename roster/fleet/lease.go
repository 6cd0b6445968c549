package fleet

import (
	"context"
	"errors"
	"sync"

	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/store/journal"
)

// A lease is what one call holds of a fleet: a connector, and perhaps a journal.
// It is ended by that call, or by Close from another goroutine.
type lease struct {
	*connect.Connector
	fleet  *Fleet
	cancel context.CancelFunc

	mu      sync.Mutex
	ended   bool
	journal *journal.Writer
}

// newLease returns a lease, and a context that ends with it.
func (f *Fleet) newLease(ctx context.Context) (context.Context, *lease, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, nil, errClosed
	}
	o := f.options
	connector := f.kept
	if connector == nil {
		_, _, idle := f.openFiles()
		var err error
		connector, err = connect.New(connect.Options{
			Account: f.clouds.Account, Instances: f.allInstances, Relist: f.clouds.Again,
			Store: f.store, Policy: o.HostKeys, ConnectTimeout: o.ConnectTimeout,
			KeepAlive: o.KeepAlive, IdleFiles: idle, Prompt: o.Prompt, Log: o.Log,
		})
		if err != nil {
			return nil, nil, err
		}
	}
	if o.KeepConnections {
		f.kept = connector
	}
	ctx, cancel := context.WithCancel(ctx)
	l := &lease{Connector: connector, fleet: f, cancel: cancel}
	f.leases[l] = true
	return ctx, l, nil
}

// hold makes a journal the lease's own, to be closed with it.
func (l *lease) hold(w *journal.Writer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return errors.Join(errClosed, w.Close())
	}
	l.journal = w
	w.Warn = func(err error) { l.fleet.alert(notRecorded(err)) }
	return nil
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	l.ended = true
	l.cancel()
	// The journal is closed before the connections, so that the failures from cutting them do not pass for results. The
	// run is then marked as the last one again: another may have started since, and "last" means the run that ended
	// most recently.
	if l.journal != nil {
		if err := errors.Join(l.journal.Close(), l.journal.MakeLast()); err != nil {
			l.fleet.alert(notRecorded(err))
		}
	}
	if !l.fleet.options.KeepConnections {
		l.Close()
	}
	l.fleet.mu.Lock()
	defer l.fleet.mu.Unlock()
	delete(l.fleet.leases, l)
}
