package rollout

import (
	"errors"
	"os"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A process is one simulated roster. It implements Recorder over the real journal.
type process struct {
	*simulation
	writer *journal.Writer
	cancel func()

	// steps is how many it takes before it is killed or interrupted.
	steps int
	dead  bool
	// synced is how much of the file is sure to outlast a crash of the machine.
	synced int64
	// possible holds each host's entries since the last that was synced. A reader must get one of them.
	possible [][]journal.Entry
}

func newProcess(s *simulation, w *journal.Writer, run *journal.Run, steps int, cancel func()) *process {
	p := &process{simulation: s, writer: w, steps: steps, cancel: cancel}
	p.synced = p.size()
	for _, e := range run.Entries {
		p.possible = append(p.possible, []journal.Entry{e})
	}
	s.seen["processes"]++
	return p
}

func (p *process) size() int64 {
	info, err := os.Stat(p.journalFile())
	if err != nil {
		panic(err)
	}
	return info.Size()
}

// survives counts a step, and reports whether the process lives to take it. Call it with the lock held.
func (p *process) survives() bool {
	p.steps--
	if p.steps == 0 {
		p.dead = p.luck.IntN(4) > 0
		p.seen[map[bool]string{true: "kills", false: "interrupts"}[p.dead]]++
		p.cancel()
	}
	return !p.dead
}

func (p *process) Add(e journal.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.survives() {
		p.writer.Add(e)
		p.possible[e.Host] = append(p.possible[e.Host], e)
	}
}

func (p *process) Sync() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.survives() {
		p.settle()
	}
	return !p.dead
}

func (p *process) settle() {
	p.synced = p.size()
	for i, entries := range p.possible {
		p.possible[i] = entries[len(entries)-1:]
	}
}

// end records a turn's result, as the engine does.
func (p *process) end(t *HostRun, err error) waves.Outcome {
	result := sshrun.ResultOf(err)
	if err != nil && result.Status != sshrun.Skipped && t.Failed == "" {
		p.t.Errorf("host %d is %s, and no stage is named", t.Entry.Host, result.Status)
	}
	if errors.Is(err, cause.ErrTooManyOutOfService) {
		p.mu.Lock()
		p.seen["hosts held back for room"]++
		p.mu.Unlock()
	}
	t.End(journal.NewResult(result))
	return waves.Outcome{OK: err == nil, OutOfService: t.OutOfService()}
}

// exit leaves the file as the process would.
// Half of the kills are crashes of its machine, which lose any part of what was not synced.
func (p *process) exit() {
	size := p.size()
	p.must(p.writer.Close())
	if !p.dead || size == p.synced || p.luck.IntN(2) == 0 {
		p.settle()
		return
	}
	p.seen["torn records"]++
	p.must(os.Truncate(p.journalFile(), p.synced+p.luck.Int64N(size-p.synced)))
}
