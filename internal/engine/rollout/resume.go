package rollout

import (
	"slices"

	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A Action is what resuming a run does with one of its hosts.
type Action int

// The moves.
const (
	// Done is for a host that is ok.
	Done Action = iota
	// Skip is for a host that is not ok, and that it is not safe or not asked to go on with.
	Skip
	// Continue goes on from the stage that the host had reached.
	Continue
	// Start is for a host on which nothing began.
	Start
	// Retry starts a host again from its first stage.
	Retry
)

// Retries says which hosts may have their work started again.
type Retries struct{ Failed, Lost bool }

// ActionFor decides what becomes of a host. Only Retry ever starts work a second time.
func ActionFor(e journal.Entry, durable bool, retry Retries) Action {
	// Every stage but the work can be picked up in its middle, and so can durable work.
	safe := e.Passed || e.Stage != journal.Work || durable
	switch status := e.Status(); {
	case status == sshrun.OK:
		return Done
	case e.Stage == "":
		return Start
	case safe && (e.Result == nil || e.Paused):
		return Continue
	case status == sshrun.Lost && retry.Lost, status != sshrun.Lost && retry.Failed:
		return Retry
	}
	return Skip
}

// Runs reports whether the host is to have a turn.
func (m Action) Runs() bool { return m != Done && m != Skip }

// Resume returns the waves that go on with a run. Hosts that are drained or down come first, since they
// take no more room and may give some back. Then come the others that were caught in mid-turn, and then the
// rest. Hosts share a wave only if they did so in the run.
func Resume(run *journal.Run, moves []Action) []waves.Wave {
	left := waves.Only(run.Waves, func(host int) bool { return moves[host].Runs() })
	isOut := func(host int) bool { return run.Entries[host].OutOfService() }
	planned := slices.Concat(
		waves.Only(left, isOut),
		waves.Only(left, func(host int) bool { return !isOut(host) && moves[host] == Continue }),
		waves.Only(left, func(host int) bool { return !isOut(host) && moves[host] != Continue }),
	)
	if len(planned) == 0 || slices.Contains(moves, Done) {
		return planned
	}
	// No host has succeeded yet, so the work is still unproven.
	// The first resumed wave is like the run's own first wave.
	original := run.Waves[0]
	first := planned[0]
	if size := len(original.Hosts); len(first.Hosts) > size {
		planned = slices.Insert(planned, 1, waves.Wave{Hosts: first.Hosts[size:], Limit: first.Limit})
		planned[0].Hosts = first.Hosts[:size]
	}
	planned[0].Canary = original.Canary
	return planned
}

// Pending returns the stage that a host which was cut short has yet to pass.
func Pending(e journal.Entry, order []journal.Stage) journal.Stage {
	if next := slices.Index(order, e.Stage) + 1; e.Passed && next < len(order) {
		return order[next]
	}
	return e.Stage
}
