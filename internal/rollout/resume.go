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

// Resume returns the waves that go on with a run, and the hosts that are out of service before them.
// First come those of them that go on, since they take no more room and may give some back.
// Then come the others that were caught in mid-turn, and then the rest, each in its own wave.
func Resume(run *journal.Run, moves []Move) (planned []waves.Wave, out []int) {
	var first waves.Wave
	var caught, rest []waves.Wave
	for _, w := range run.Waves {
		carried, fresh := waves.Wave{Limit: w.Limit}, waves.Wave{Limit: w.Limit}
		for _, host := range w.Hosts {
			isOut := run.Entries[host].Out()
			if isOut {
				out = append(out, host)
			}
			switch move := moves[host]; {
			case move == Done, move == Leave:
			case isOut:
				first.Hosts = append(first.Hosts, host)
			case move == CarryOn:
				carried.Hosts = append(carried.Hosts, host)
			default:
				fresh.Hosts = append(fresh.Hosts, host)
			}
		}
		caught, rest = append(caught, carried), append(rest, fresh)
	}
	return slices.DeleteFunc(slices.Concat([]waves.Wave{first}, caught, rest), func(w waves.Wave) bool { return len(w.Hosts) == 0 }), out
}
