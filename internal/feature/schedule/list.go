package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/store"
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
	// Work is for the table.
	Work string `json:"-"`
	// Gone is set if the host has left the fleet.
	Gone bool      `json:"gone,omitempty"`
	Next time.Time `json:"next,omitzero"`
	Last *LastRun  `json:"last,omitempty"`
}

// A LastRun is how a job last went on a host.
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

// List returns the jobs of the selected hosts, by host. It warns of targets that seem to be mistyped.
func (v *View) List() []Listed {
	for _, j := range v.idle(v.all) {
		v.Log.Warn(fmt.Sprintf("job %s has no host: none matches %q", j.Name, j.Target))
	}
	for _, j := range v.byTarget {
		if err := v.checkRunnable(v.found, j); err != nil {
			v.alert(err.Error())
		}
	}
	rows := []Listed{}
	clocks := v.readClocks()
	for _, h := range v.found.Hosts {
		for _, j := range v.jobsOf(h) {
			row := listed(h.Name, j)
			last := v.readLast(h, j)
			row.Next = clocks.next(j, h, last, v.Now())
			row.Last = lastRun(last)
			rows = append(rows, row)
		}
	}
	for _, name := range v.departed {
		for _, j := range v.folders[name] {
			row := listed(name, j)
			row.Gone = true
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b Listed) int { return natural.Compare(a.Host, b.Host) })
	return rows
}

func listed(host string, j *Job) Listed {
	return Listed{
		Host: host, Job: j.Name, Cron: j.Cron, Every: j.Every, Timezone: j.Timezone, Splay: j.Splay, Target: j.Target,
		Command: j.command(), Apply: j.applies(), Tasks: j.tasks(), Durable: j.durable(), Rollout: j.Spec.Rollout.Texts(), Work: j.Spec.Work.Summary(),
	}
}

func lastRun(l *store.JobResult) *LastRun {
	if l.Started.IsZero() {
		return nil
	}
	r := &LastRun{
		Started: l.Started, Status: l.Status, Exit: l.Exit, Error: l.Error, Seconds: l.Seconds, Truncated: l.Truncated, Notes: l.Notes,
		Run: l.Run, Stage: l.Stage, Drained: l.Drained, Down: l.Down,
	}
	r.Stdout, r.StdoutBase64 = escape.TextOrBytes(l.Stdout)
	r.Stderr, r.StderrBase64 = escape.TextOrBytes(l.Stderr)
	return r
}
