package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/sshrun"
)

// A Listed is one job of one host, as "schedule ls --json" prints it.
type Listed struct {
	Host     string   `json:"host"`
	Job      string   `json:"job"`
	Cron     string   `json:"cron,omitempty"`
	Every    string   `json:"every,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	Splay    string   `json:"splay,omitempty"`
	Command  string   `json:"command,omitempty"`
	Apply    bool     `json:"apply,omitempty"`
	Tasks    []string `json:"tasks,omitempty"`
	Target   string   `json:"target,omitempty"`
	Durable  bool     `json:"durable,omitempty"`
	// Rollout holds the job's keys for waves, hooks, reboots and health, as they are written.
	Rollout map[string]string `json:"rollout,omitempty"`
	// Work summarizes the command or the tasks. It is shown only in the table.
	Work string `json:"-"`
	// Gone is set if the host has left the fleet.
	Gone bool      `json:"gone,omitempty"`
	Next time.Time `json:"next,omitzero"`
	Last *LastRun  `json:"last,omitempty"`
}

// A LastRun is the result of a job's latest run on a host.
type LastRun struct {
	Started      time.Time     `json:"started"`
	Status       sshrun.Status `json:"status"`
	Exit         *int          `json:"exit,omitempty"`
	Error        string        `json:"error,omitempty"`
	Seconds      float64       `json:"seconds"`
	Stdout       *string       `json:"stdout,omitempty"`
	StdoutBase64 []byte        `json:"stdout_base64,omitempty"`
	Stderr       *string       `json:"stderr,omitempty"`
	StderrBase64 []byte        `json:"stderr_base64,omitempty"`
	Truncated    bool          `json:"truncated,omitempty"`
	Notes        []string      `json:"notes,omitempty"`
	Run          string        `json:"run,omitempty"`
	Stage        string        `json:"stage,omitempty"`
	Drained      bool          `json:"drained,omitempty"`
	Down         bool          `json:"down,omitempty"`
}

// List returns the jobs of the selected hosts, sorted by host. It logs a warning for targets that look mistyped.
func (v *View) List() ([]Listed, error) {
	s := v.scheduler
	for _, j := range s.jobs.unmatched(v.allHosts) {
		s.Log.Warn(fmt.Sprintf("job %s has no host: none matches %q", j.Name, j.Spec.Target))
	}
	for _, j := range s.jobs.byTarget {
		if err := s.checkRunnable(v.found, j); err != nil {
			s.alert(err.Error())
		}
	}
	var jobs []hostJob
	for _, h := range v.found.Hosts {
		for _, j := range s.jobs.forHost(h) {
			jobs = append(jobs, hostJob{host: h, job: j})
		}
	}
	clocks, err := s.readClocks()
	if err == nil {
		err = s.readLastResults(jobs)
	}
	if err != nil {
		return nil, err
	}
	rows := []Listed{} // not nil, so that no jobs is [] in JSON
	for _, hj := range jobs {
		row := newListed(hj.host.Name, hj.job)
		row.Next = clocks.nextStart(hj, s.now())
		row.Last = newLastRun(hj.last, s.outageBy(hj.host, hj.job.Name))
		rows = append(rows, row)
	}
	for _, folder := range v.orphans {
		for _, j := range s.jobs.byFolder[folder] {
			row := newListed(folder, j)
			row.Gone = true
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b Listed) int { return natural.Compare(a.Host, b.Host) })
	return rows, nil
}

func newListed(host string, j *Job) Listed {
	return Listed{
		Host:     host,
		Job:      j.Name,
		Cron:     j.Cron,
		Every:    j.Every,
		Timezone: j.Timezone,
		Splay:    j.Splay,
		Command:  j.command(),
		Apply:    j.applies(),
		Tasks:    j.tasks(),
		Target:   j.Spec.Target,
		Durable:  j.durable(),
		Rollout:  j.Spec.Rollout.Texts(),
		Work:     j.Spec.Work.Summary(),
	}
}

// newLastRun returns nil if the job has never run on the host.
func newLastRun(last *store.JobResult, outage claims.Outage) *LastRun {
	if last.Started.IsZero() {
		return nil
	}
	r := &LastRun{
		Started:   last.Started,
		Status:    last.Status,
		Exit:      last.Exit,
		Error:     last.Error,
		Seconds:   last.Seconds,
		Truncated: last.Truncated,
		Notes:     last.Notes,
		Run:       last.Run,
		Stage:     last.Stage,
		Drained:   outage.Drained,
		Down:      outage.Down,
	}
	r.Stdout, r.StdoutBase64 = escape.TextOrBytes(last.Stdout)
	r.Stderr, r.StderrBase64 = escape.TextOrBytes(last.Stderr)
	return r
}
