package simulation

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// With a bucket, the processes run on several sites, and one that stalls can be taken over while it is alive.

// intercept is the process's way to the bucket. Only a write takes time. A stall before
// a write also stands for one after the reads that the write is based on.
func (p *process) intercept(r buckettest.Request, do func() error) error {
	isWrite := r.Method == "PUT"
	if isWrite {
		p.step()
	}
	switch {
	case p.isDead():
		return errKilled
	case p.diskError() != nil:
		return providers.ErrDenied
	case !isWrite:
		return do()
	case p.requestFault("throttled writes"):
		return providers.ErrThrottled
	}
	var err error
	p.world.locked(func() {
		if err = do(); err == nil {
			p.noteWrite(r)
		}
	})
	if !p.step() {
		return errKilled
	}
	if p.requestFault("lost replies") {
		return providers.ErrTransient
	}
	return err
}

// observe is the observer's way to the bucket. It writes only for a forced release, which holds w.mu.
func (w *world) observe(r buckettest.Request, do func() error) error {
	err := do()
	if err == nil && r.Method == "PUT" {
		(&process{world: w, name: "the operator"}).noteWrite(r)
	}
	return err
}

func (p *process) requestFault(name string) (happens bool) {
	w := p.world
	w.locked(func() {
		if happens = w.random.Float64() < w.faultRate; happens {
			w.events[name]++
		}
	})
	return happens
}

// noteWrite finds out from a write which process has which runner, and who has been taken over. The caller must hold w.mu.
func (p *process) noteWrite(r buckettest.Request) {
	w := p.world
	isRunner := strings.Contains(r.Key, "/runners/")
	if isRunner && !bytes.Contains(r.Content, []byte(`"revoked"`)) {
		if w.byRunner[r.Key] == nil {
			p.beginRunner(r.Key)
		}
		return
	}
	if other := w.byRunner[r.Key]; isRunner && other.runner == r.Key && other.revoked.IsZero() {
		w.note("%s revokes %s", p.name, other.name)
		other.revoked = time.Now()
		if !other.dead {
			w.events["live processes taken over"]++
		}
		for _, m := range w.machines {
			m.forgetPlainJobs(other)
		}
	}
	if !bytes.HasPrefix(r.Content, []byte(`{"writer":"fence"}`)) {
		return
	}
	for _, other := range w.byRunner {
		if !other.revoked.IsZero() && !other.fenced && other.runID == path.Base(path.Dir(r.Key)) {
			w.note("%s fences %s", p.name, other.name)
			other.fenced = true
		}
	}
}

// beginRunner notes that the process has a new runner, as a release has for each of its runs.
// A takeover of its earlier runner does not restrict this one. The caller must hold w.mu.
func (p *process) beginRunner(key string) {
	p.world.byRunner[key] = p
	p.runner = key
	p.runID = ""
	p.revoked = time.Time{}
	p.fenced = false
	p.startedLate = map[*machine]bool{}
}

// isReplaced reports whether others may act as if the process were dead.
func (p *process) isReplaced() bool { return p.fenced || !p.revoked.IsZero() && p.runID == "" }

// startsLate reports whether a process that has been replaced is starting a stage. It may start one on each host: the
// stage that it had recorded before it stalled. Nothing can prevent that, so the simulation gives the stage no effect.
func (m *machine) startsLate(p *process, stage journal.Stage) bool {
	if !p.isReplaced() {
		return false
	}
	w := m.world
	w.events["late stages"]++
	w.note("%s: %s on %s, after it was replaced", p.name, stage, m.name)
	if p.startedLate[m] {
		w.violates(1, "%s starts a second stage on %s after it was taken over", p.name, m.name)
	}
	p.startedLate[m] = true
	if p.runID != "" && !p.hasRecorded(m, stage) {
		w.violates(1, "%s starts %s on %s, and its successor cannot know", p.name, stage, m.name)
	}
	return true
}

// hasRecorded reports whether the process's journal shows that it entered a stage on a host.
func (p *process) hasRecorded(m *machine, stage journal.Stage) bool {
	recorded, err := p.world.observer.Recorded(p.runID)
	p.world.must(err)
	isEntered := func(r fleet.Result) bool {
		isStage := func(entered journal.StageRun) bool { return entered.Stage == stage }
		return r.Host.Name == m.name && slices.ContainsFunc(r.History, isStage)
	}
	return err == nil && slices.ContainsFunc(recorded.Results, isEntered)
}

// endedHooks plays an operator who is asked about the hooks on other machines, and looks before answering.
func (p *process) endedHooks(hosts []*roster.Host, resumption *fleet.Resumption) []fleet.HookElsewhere {
	w := p.world
	hooks, _ := p.fleet.HooksElsewhere(hosts, resumption) // the run then fails in the same way
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(hooks, func(hook fleet.HookElsewhere) bool {
		w.events["hooks elsewhere"]++
		m := w.machine(&roster.Host{Name: hook.Host})
		m.catchUp()
		mayStart := func(other *process) bool { return other.runID == hook.Run && other.ended.IsZero() && !other.fenced }
		isHook := func(c *command) bool { return c.stage != journal.Work }
		return slices.ContainsFunc(m.active, isHook) || slices.ContainsFunc(w.processes, mayStart)
	})
}
