package schedule

import (
	"errors"
	"testing"

	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func lastOf(w *fleettest.World, s *Scheduler, hj hostJob) *store.JobResult {
	last, err := s.lastResult(hj.host, hj.job)
	w.Check(err)
	return last
}

func rowsOf(w *fleettest.World, v *View) []Listed {
	rows, err := v.List()
	w.Check(err)
	return rows
}

// claimOne records the start of a job on a machine, under the run id "r1". It dials nothing.
func claimOne(t *testing.T, w *fleettest.World) *batch {
	s := openAt(w, 0)
	t.Cleanup(s.releaseLock)
	hj := hostJob{host: &roster.Host{Name: "nas"}, job: &Job{Definition: job.Definition{Name: "patch"}}}
	hj.last = restarted(*lastOf(w, s, hj), start2030, 0)
	_, err := s.recordStarts(t.Context(), []hostJob{hj})
	w.Check(err)
	b := s.newBatch([]hostJob{hj})
	b.recordRunID("r1")
	return b
}

func TestAJobIsRunningUntilItsProcessEndsAndIsThenLost(t *testing.T) {
	w := fleettest.New(t)
	b := claimOne(t, w)
	other := openAt(w, 0)
	for _, want := range []sshrun.Status{statusRunning, sshrun.Lost} {
		w.Check(other.readClaims())
		if got := lastOf(w, other, b.jobs[0]).Status; got != want {
			t.Errorf("got the status %q, want %q", got, want)
		}
		b.scheduler.releaseLock()
	}
}

func TestALostRunMayBeRunningUntilTheHostIsChecked(t *testing.T) {
	tests := []struct {
		name string
		err  error
		out  *output
		want bool
	}{
		{name: "ok", out: newOutput(), want: false},
		{name: "failed", err: errors.New("exit 1"), out: newOutput(), want: false},
		{name: "found on the host", err: sshrun.ErrStillRunning, out: newOutput(), want: true},
		{
			name: "unreachable", err: &sshrun.Error{Status: sshrun.Unreachable, Err: errors.New("refused")},
			out: newOutput(), want: true,
		},
		{name: "the run never began", err: errors.New("no key"), want: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := fleettest.New(t)
			b := claimOne(t, w)
			hj := b.jobs[0]
			hj.last.MayBeRunning = true
			w.Check(b.recordResult(hj, fleet.Result{Result: sshrun.ResultOf(tt.err)}, tt.out))
			if got := lastOf(w, b.scheduler, hj).MayBeRunning; got != tt.want {
				t.Errorf("got MayBeRunning = %t", got)
			}
		})
	}
}

func TestClaimForResume(t *testing.T) {
	tests := []struct {
		name, runID  string
		stillRunning bool
		wantErr      string
	}{
		{name: "the job's latest run", runID: "r1"},
		{name: "an older run", runID: "r0", wantErr: "job patch has started again on nas since this run"},
		{name: "a run that is in progress", runID: "r1", stillRunning: true, wantErr: "job patch is running"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := fleettest.New(t)
			first := claimOne(t, w)
			if !tt.stillRunning {
				first.scheduler.releaseLock()
			}
			b, end, err := openAt(w, 5).claimForResume(t.Context(), first.firstJob(), tt.runID, hostsOf(first.jobs))
			if !errorContains(err, tt.wantErr) {
				t.Fatalf("got the error %v, want %q", err, tt.wantErr)
			}
			if err != nil {
				return
			}
			defer end()
			if last := b.jobs[0].last; !last.Started.Equal(start2030) || !last.MayBeRunning {
				t.Errorf("got %+v, want the original start time, and a check for the lost run", last)
			}
		})
	}
}
