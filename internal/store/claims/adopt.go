package claims

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
)

// Ready has the store take over its former records, once. Call it before using the fleet's journals or schedule.
// The table's own methods do so themselves.
func (t *Table) Ready() error {
	_, err := t.ready.Get(context.Background(), func() (bool, error) { return true, t.adopt() })
	return err
}

func (t *Table) adopt() error {
	formerStore := t.store.Former()
	if formerStore == nil {
		return nil
	}
	former := Open(formerStore)
	// What a killed run has left is worked out from its journal, so that is stored before the journal moves.
	d, err := former.Read()
	if err == nil && former.hasOwnOutage(d) {
		err = former.update(func(*Document) error { return nil })
	}
	if err == nil {
		err = t.store.Adopt(formerStore, func(adopted map[string]bool) error { return t.adoptOutages(former, d, adopted) })
	}
	if err != nil {
		return fmt.Errorf("the fleet's earlier records in %s cannot be taken over: %w", t.store.Dir(), err)
	}
	return nil
}

func (t *Table) hasOwnOutage(d *Document) bool {
	return slices.ContainsFunc(d.Hosts, func(h *Host) bool { return t.IsOwn(d.Runs[h.Run]) })
}

func outageKey(h *Host) string {
	return record.HostKey(h.Identity, h.Run, h.Since.Format(time.RFC3339Nano))
}

// LeftLocally returns the hosts that runs of other fleets have left out of service on this machine, and that no bucket
// has taken over. They may be this fleet's hosts too, under another config. It is empty unless the table is in a bucket.
func (t *Table) LeftLocally() (local *Table, d *Document, err error) {
	if !t.store.IsShared() {
		return t, new(Document), nil
	}
	local = Open(t.store.Former())
	if d, err = local.Read(); err != nil {
		return nil, nil, err
	}
	d.Hosts = slices.DeleteFunc(d.Hosts, func(h *Host) bool { return h.InBucket || h.Working || local.IsOwn(d.Runs[h.Run]) })
	return local, d, nil
}

// markInBucket notes in the local records of some hosts that a bucket has taken them over.
func (t *Table) markInBucket(hosts []*Host) error {
	return t.update(func(d *Document) error {
		for _, taken := range hosts {
			if h := d.Host(taken.Identity); h != nil && outageKey(h) == outageKey(taken) {
				h.InBucket = true
			}
		}
		return nil
	})
}

// adoptOutages takes over the hosts that the former fleet has left out of service. from is its document.
func (t *Table) adoptOutages(former *Table, from *Document, adopted map[string]bool) error {
	hosts := slices.DeleteFunc(slices.Clone(from.Hosts), func(h *Host) bool {
		run := from.Runs[h.Run]
		return !former.IsOwn(run) || run.IsLive() || adopted[outageKey(h)]
	})
	if len(hosts) == 0 {
		return nil
	}
	isSameState := !t.store.IsShared()
	var taken []*Host
	err := t.enqueue(func(d *Document) error {
		taken = nil
		for _, h := range hosts {
			switch existing := d.Host(h.Identity); {
			case existing == nil && isSameState:
				continue // it has just been put back
			case existing == nil:
				copied := *h
				copied.InBucket = false
				if h.Hook != "" {
					copied.HookSite = t.store.Site()
				}
				d.Hosts = append(d.Hosts, &copied)
			case existing.Run != h.Run:
				continue // the team has a record of its own, so this one waits until that has ended
			}
			for _, id := range h.Runs() {
				if d.Runs[id] == nil {
					d.Runs[id] = new(*from.Runs[id])
				}
				if run := d.Runs[id]; former.IsOwn(run) {
					run.Fleet = t.store.Fleet().Name
					run.RunsKey = t.store.RunsKey()
					run.Spec.Checkout.Fleet = run.Fleet
				}
			}
			taken = append(taken, h)
		}
		if len(taken) == 0 {
			return errNoChange
		}
		return nil
	})()
	if err != nil && !errors.Is(err, errNoChange) {
		return err
	}
	for _, h := range taken {
		adopted[outageKey(h)] = true
	}
	if isSameState || len(taken) == 0 {
		return nil
	}
	return former.markInBucket(taken)
}
