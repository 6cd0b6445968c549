package fleet

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func (f *Fleet) runs() (journal.Runs, error) {
	runs, err := f.store.Runs()
	return runs, ofKind(ErrConfig, err)
}

func notRecorded(err error) string {
	return "the run cannot be recorded, so @failed, history and resume will not know of it: " + err.Error()
}

// openJournal gives the run its id, its turns, and a journal if it is to have one.
func (r *run) openJournal() (err error) {
	r.id = journal.NewID()
	r.turns = make([]rollout.HostRun, len(r.hosts))
	for i := range r.turns {
		r.turns[i].Entry.Host = i
	}
	switch {
	case r.Resume != nil:
		err = r.reopen()
	case r.Record != nil:
		err = r.begin()
	}
	if err != nil {
		return err
	}
	for i := range r.turns {
		r.turns[i].Stages, r.turns[i].RunID, r.turns[i].Recorder = r.stages, r.id, r.journal
	}
	if r.Resume == nil { // a resumed run reads this from its journal
		r.countThoseLeftOut()
	}
	if r.journal == nil {
		r.scratch = filepath.Join(os.TempDir(), "roster-"+rand.Text())
		return nil
	}
	runs, _ := r.fleet.runs() // it cannot fail: the journal was just opened there
	r.scratch = runs.Scratch(r.id)
	r.pruning.Go(func() { runs.Prune(r.fleet.options.History) })
	if r.Watch.Recorded != nil {
		r.Watch.Recorded(r.id)
	}
	return nil
}

// countThoseLeftOut takes in the hosts that are drained or down before the run begins.
func (r *run) countThoseLeftOut() {
	for _, i := range r.needs.Drained {
		r.turns[i].Drained = true
	}
	for _, i := range r.needs.Down {
		r.turns[i].Boot = "unknown" // a boot id that is awaited means that the host is down, and a login clears it
	}
	r.schedule.OutOfService = slices.Concat(r.needs.Drained, r.needs.Down)
	for _, i := range r.schedule.OutOfService {
		r.journal.Add(r.turns[i].Entry)
	}
	for i := range r.needs.OutOfServiceElsewhere {
		r.schedule.OutOfService = append(r.schedule.OutOfService, -1-i) // a number that no host of the run has
	}
}

// begin starts the journal. If it cannot be written, a plain run only warns:
// a full disk here must not keep anyone from fixing a fleet.
func (r *run) begin() error {
	runs, err := r.fleet.runs()
	if err != nil {
		return err
	}
	// Nobody has just asked for a scheduled job, so @failed must still mean what its user expects.
	runs.Aside = r.Record.spec != nil && r.Record.spec.Work.Job != ""
	about := journal.Summary{ID: r.id, Time: time.Now().UTC(), User: personAtKeyboard(), Target: r.Record.Target, Work: r.Record.Work}
	// The absent hosts get waves at the end, for a resume after they have been started.
	forAbsent := waves.Plan([][]int{absentIndexes(r.hosts)}, 0, cmp.Or(r.batch(), r.Canary))
	w, err := runs.Begin(about, journal.Plan{
		Hosts:   journal.Members(r.hosts),
		Waves:   slices.Concat(r.schedule.Waves, forAbsent),
		Stages:  r.stages.Order,
		Durable: r.Durable,
		Spec:    r.Record.spec,
		Request: r.Record.Request,
	})
	if err != nil && r.needsJournal() {
		return fmt.Errorf("nothing was started, because the run cannot be recorded and so could not be resumed: %w; free some space, or use another --state-dir", err)
	}
	if err != nil {
		r.fleet.alert(notRecorded(err))
		return nil
	}
	return r.hold(w)
}

// personAtKeyboard names the local user, and under sudo also who became that user.
func personAtKeyboard() string {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if person := os.Getenv("SUDO_USER"); person != "" && person != name {
		return person + " as " + name
	}
	return name
}

// stored returns a result as the journal keeps it.
func (r *run) stored(result Result, ends *[2]capped.Tail) *journal.Result {
	s := journal.NewResult(result.Result)
	s.Stage = journal.Stage(result.Stage)
	s.Copied = result.Copied
	if len(result.Steps) > 0 {
		s.Steps, _ = json.Marshal(result.Steps) // they are only text
	}
	if result.Status == sshrun.OK || r.journal == nil {
		return s
	}
	hide := redact.NewValues(result.secrets)
	s.Error = hide.In(s.Error)
	s.Notes = slices.Clone(s.Notes)
	s.Truncated = ends[0].Truncated || ends[1].Truncated
	for i, note := range s.Notes {
		s.Notes[i] = hide.In(note)
	}
	s.Stdout = hide.InTail(&ends[0])
	s.Stderr = hide.InTail(&ends[1])
	return s
}

// tidy removes the run's scratch files, unless a later resume may need them.
func (r *run) tidy() {
	r.pruning.Wait()
	needed := func(t rollout.HostRun) bool {
		return t.Paused && (r.Durable || t.Stage == journal.Before || t.Stage == journal.After)
	}
	if r.journal == nil || r.journal.Sync() && !slices.ContainsFunc(r.turns, needed) && (r.Resume == nil || len(r.Resume.Skipped) == 0) {
		_ = os.RemoveAll(r.scratch)
	}
}
