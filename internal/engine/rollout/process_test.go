package rollout

import (
	"errors"
	"os"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A process is one simulated roster process. It implements Recorder on top of the real journal.
type process struct {
	sim    *simulation
	writer *journal.Writer
	cancel func()

	// stepsLeft is the number of steps until the process is killed or interrupted.
	stepsLeft int
	dead      bool
	// syncedSize is how many bytes of the journal are certain to survive a crash of the machine.
	syncedSize int64
	// possible holds each host's last synced entry and all its later ones. Reading the journal must give one of them.
	possible [][]journal.Entry
}

func newProcess(s *simulation, w *journal.Writer, run *journal.Run, stepsLeft int, cancel func()) *process {
	p := &process{sim: s, writer: w, stepsLeft: stepsLeft, cancel: cancel}
	p.syncedSize = p.size()
	for _, e := range run.Entries {
		p.possible = append(p.possible, []journal.Entry{e})
	}
	s.events["processes"]++
	return p
}

func (p *process) size() int64 {
	info, err := os.Stat(p.sim.journalFile())
	if err != nil {
		panic(err)
	}
	return info.Size()
}

// takeStep counts a step, and reports whether the process is still alive to take it. The caller must hold sim.mu.
func (p *process) takeStep() bool {
	p.stepsLeft--
	if p.stepsLeft == 0 {
		p.dead = p.sim.random.IntN(4) > 0
		if p.dead {
			p.sim.events["kills"]++
		} else {
			p.sim.events["interrupts"]++
		}
		p.cancel()
	}
	return !p.dead
}

func (p *process) Add(e journal.Entry) {
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	if p.takeStep() {
		p.writer.Add(e)
		p.possible[e.Host] = append(p.possible[e.Host], e)
	}
}

func (p *process) Sync() bool {
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	if p.takeStep() {
		p.markSynced()
	}
	return !p.dead
}

func (p *process) markSynced() {
	p.syncedSize = p.size()
	for i, entries := range p.possible {
		p.possible[i] = entries[len(entries)-1:]
	}
}

// end records a host's result, as package fleet does.
func (p *process) end(r *HostRun, err error) waves.Outcome {
	result := sshrun.ResultOf(err)
	if err != nil && result.Status != sshrun.Skipped && r.FailedStage == "" {
		p.sim.t.Errorf("host %d is %s, and no stage is named", r.Entry.Host, result.Status)
	}
	if errors.Is(err, cause.ErrTooManyOutOfService) {
		p.sim.mu.Lock()
		p.sim.events["hosts skipped for the wave limit"]++
		p.sim.mu.Unlock()
	}
	r.End(journal.NewResult(result))
	return waves.Outcome{OK: err == nil, OutOfService: r.OutOfService()}
}

// exit leaves the journal as a real process would. Half of the kills simulate a crash of the whole machine,
// which loses a random part of what was not synced.
func (p *process) exit() {
	size := p.size()
	p.sim.must(p.writer.Close())
	if !p.dead || size == p.syncedSize || p.sim.random.IntN(2) == 0 {
		p.markSynced()
		return
	}
	p.sim.events["torn records"]++
	p.sim.must(os.Truncate(p.sim.journalFile(), p.syncedSize+p.sim.random.Int64N(size-p.syncedSize)))
}
