package fleet

import (
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// A Status holds the rollouts that need attention, and the hosts that are locked or out of service.
type Status struct {
	// Runs are the fleet's running and unfinished rollouts, and the running ones of other fleets. The newest is first.
	Runs  []journal.Listed
	Hosts []HostStatus
	// ToResume is the id of the fleet's newest rollout if that is unfinished and not running, and otherwise "".
	// Resuming an older one could undo the work of those since.
	ToResume string
}

// The states of a [HostStatus].
const (
	StateLocked       = "locked"
	StateWorking      = "in progress"
	StateOutOfService = "out of service"
	StateJob          = "running a job"
)

// A HostStatus says who has a claim on a host.
type HostStatus struct {
	Name       string `json:"name"`
	InstanceID string `json:"instance_id,omitempty"`
	State      string `json:"state"`
	// Reasons say why the host is out of service.
	Reasons []string `json:"reasons,omitempty"`
	// Undo holds the steps by which a resume or a release undoes --drain for the host.
	Undo  []string      `json:"undo,omitempty"`
	Stage journal.Stage `json:"stage,omitempty"`
	Run   string        `json:"run,omitempty"`
	Job   string        `json:"job,omitempty"`
	User  string        `json:"user"`
	Since time.Time     `json:"since"`
	// Config is set if the run is of another fleet that shares the state.
	Config string `json:"config,omitempty"`
}

// Status reads the state. It asks no cloud.
func (f *Fleet) Status() (*Status, error) {
	d, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	f.claims.Refresh(d)
	history, err := f.History()
	if err != nil {
		return nil, err
	}
	status := new(Status)
	listed := map[string]bool{}
	// An unfinished rollout needs no attention once the same one has been run again to its end.
	type sameRollout struct{ target, work string }
	finishedSince := map[sameRollout]bool{}
	isNewest := true
	for _, run := range history {
		same := sameRollout{run.Target, run.Work}
		live := d.Runs[run.ID] != nil && d.Runs[run.ID].IsLive()
		if live || run.Rollout && run.Unfinished() && !run.Abandoned && !finishedSince[same] {
			run.Stopping = live && d.Runs[run.ID].Stop
			status.Runs = append(status.Runs, run)
			listed[run.ID] = true
			if isNewest && !live {
				status.ToResume = run.ID
			}
		}
		if run.Rollout {
			isNewest = false
			finishedSince[same] = finishedSince[same] || !run.Unfinished()
		}
	}
	for _, run := range d.Runs {
		if run.IsLive() && !run.Shared && !listed[run.ID] {
			status.Runs = append(status.Runs, journal.Listed{Summary: run.Summary, Running: true})
		}
	}
	slices.SortStableFunc(status.Runs, func(a, b journal.Listed) int { return b.Time.Compare(a.Time) })
	status.Hosts, err = f.hostStatuses(d)
	return status, err
}

func (f *Fleet) hostStatuses(d *claims.Document) (hosts []HostStatus, _ error) {
	newStatus := func(m journal.Member, state string, run *claims.Run, since time.Time) HostStatus {
		s := HostStatus{Name: m.Name, InstanceID: m.ID, State: state, Run: run.ID, User: run.User, Since: since}
		if !f.claims.IsOwn(run) {
			s.Config = run.Fleet
		}
		return s
	}
	isWorking := map[roster.Identity]bool{}
	for _, h := range d.Hosts {
		s := newStatus(h.Member, StateOutOfService, d.Runs[h.Run], h.Since)
		outage := h.Outage
		if h.Working {
			isWorking[h.Identity] = true
			s.State = StateWorking
			outage = claims.Outage{Drained: h.Drained, Down: h.Down} // the rest only means that a stage is running
		}
		s.Stage = h.Stage
		s.Reasons = outage.Reasons()
		s.Undo = h.Changes.Undoing()
		hosts = append(hosts, s)
	}
	for _, job := range d.Jobs {
		if run := d.Runs[job.Run]; run != nil && !job.Lost {
			s := newStatus(job.Member, StateJob, run, job.Since)
			s.Run = ""
			s.Job = job.Job
			hosts = append(hosts, s)
		}
	}
	for _, run := range d.Runs {
		if !run.IsLive() || run.Shared {
			continue
		}
		locked, err := f.claims.LockedBy(run)
		if err != nil {
			return nil, err
		}
		for _, h := range locked {
			if !isWorking[h.Identity] {
				hosts = append(hosts, newStatus(h.Member, StateLocked, run, run.Time))
			}
		}
	}
	slices.SortStableFunc(hosts, func(a, b HostStatus) int { return natural.Compare(a.Name, b.Name) })
	return hosts, nil
}
