package rollout

import (
	"slices"

	"github.com/cloudroster/roster/internal/journal"
	"github.com/cloudroster/roster/internal/waves"
	"github.com/cloudroster/roster/sshrun"
)

// A Move is what resuming a run does with one of its hosts.
type Move int

// The moves.
const (
	// Done is for a host that is ok.
	Done Move = iota
	// Leave is for a host that is not ok, and that it is not safe or not asked to go on with.
	Leave
	// CarryOn goes on from the stage that the host had reached.
	CarryOn
	// Start is for a host on which nothing began.
	Start
	// Retry starts a host again from its first stage.
	Retry
)

// Retries says which hosts may have their work started again.
type Retries struct{ Failed, Lost bool }

// MoveFor decides what becomes of a host. Only Retry ever starts work a second time.
func MoveFor(e journal.Entry, durable bool, retry Retries) Move {
	// Every stage but the work can be picked up in its middle, and so can durable work.
	safe := e.Passed || e.Stage != journal.Work || durable
	switch status := e.Status(); {
	case status == sshrun.OK:
		return Done
	case e.Stage == "":
		return Start
	case safe && (e.Result == nil || e.Paused):
		return CarryOn
	case status == sshrun.Lost && retry.Lost, status != sshrun.Lost && retry.Failed:
		return Retry
	}
	return Leave
}

// GoesOn reports whether the host is to have a turn.
func (m Move) GoesOn() bool { return m != Done && m != Leave }

// Resume returns the waves that go on with a run. Hosts that are drained or down come first, since they
// take no more room and may give some back. Then come the others that were caught in mid-turn, and then the
// rest. Hosts share a wave only if they did so in the run.
func Resume(run *journal.Run, moves []Move) []waves.Wave {
	left := waves.Only(run.Waves, func(host int) bool { return moves[host].GoesOn() })
	isOut := func(host int) bool { return run.Entries[host].Out() }
	planned := slices.Concat(
		waves.Only(left, isOut),
		waves.Only(left, func(host int) bool { return !isOut(host) && moves[host] == CarryOn }),
		waves.Only(left, func(host int) bool { return !isOut(host) && moves[host] != CarryOn }),
	)
	// If no host has succeeded yet, the work is still unproven. So the first resumed wave is kept no larger than the run's first wave.
	if len(planned) > 0 && !slices.Contains(moves, Done) {
		first, canary := planned[0], len(run.Waves[0].Hosts)
		if len(first.Hosts) > canary {
			planned = slices.Replace(planned, 0, 1, waves.Wave{Hosts: first.Hosts[:canary], Limit: first.Limit}, waves.Wave{Hosts: first.Hosts[canary:], Limit: first.Limit})
		}
	}
	return planned
}

// Pending returns the stage that a host which was cut short has yet to pass.
func Pending(e journal.Entry, order []journal.Stage) journal.Stage {
	if next := slices.Index(order, e.Stage) + 1; e.Passed && next < len(order) {
		return order[next]
	}
	return e.Stage
}
