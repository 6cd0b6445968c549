package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/schedule"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A scheduleView is what a target selects among hosts, and among the folders of hosts that have left.
type scheduleView struct {
	fleet, selected []*roster.Host
	departed        []string
}

func (a *app) viewSchedules(cmd *cobra.Command, args []string) (s *schedule.Scheduler, v scheduleView, err error) {
	q, s, err := a.beginSchedule(cmd, args)
	if err != nil {
		return nil, v, err
	}
	everything := q
	everything.Target, everything.Whole, everything.Keep = "*", true, nil
	result, err := a.find(cmd.Context(), everything)
	if err != nil {
		return nil, v, err
	}
	sel, err := result.Inventory.Select(q.Target, q.Sets)
	if err != nil {
		return nil, v, err
	}
	v.fleet = result.Hosts
	v.selected = slices.DeleteFunc(sel.Hosts, func(h *roster.Host) bool { return !a.wantsProvider(h.Source.Provider) })
	// Of a host that has left only the name is known, so only a target of names can select it.
	if t, _ := target.Parse(q.Target); len(t.Facts)+len(t.Groups)+len(a.flags.providers) == 0 {
		matches, _ := q.Config.Matcher(q.Target)
		v.departed = slices.DeleteFunc(s.Departed(v.fleet), func(name string) bool { return !matches(&roster.Host{Name: name, BareName: name}) })
	}
	if q.given && len(v.selected)+len(v.departed) == 0 {
		return nil, v, noHosts(sel, q)
	}
	return s, v, nil
}

// brokenFiles reports the schedule files that could not be read.
func brokenFiles(s *schedule.Scheduler) error {
	var errs []error
	for _, name := range slices.SortedFunc(maps.Keys(s.Broken), natural.Compare) {
		errs = append(errs, fmt.Errorf("%w (no job of %s runs until this is mended)", s.Broken[name], name))
	}
	return errors.Join(errs...)
}

type listedJob struct {
	Host    string    `json:"host"`
	Job     string    `json:"job"`
	Cron    string    `json:"cron,omitempty"`
	Every   string    `json:"every,omitempty"`
	Command string    `json:"command,omitempty"`
	Apply   bool      `json:"apply,omitempty"`
	Tasks   []string  `json:"tasks,omitempty"`
	Target  string    `json:"target,omitempty"`
	Gone    bool      `json:"gone,omitempty"`
	Next    time.Time `json:"next,omitzero"`
	Last    *lastRun  `json:"last,omitempty"`

	when string
}

type lastRun struct {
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
}

func (a *app) scheduleListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ls [TARGET]",
		Short: "List jobs, with their next time and last result",
		Example: `  roster schedule ls
  roster schedule ls db-1 --json`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, view, err := a.viewSchedules(cmd, args)
			if err != nil {
				return err
			}
			for _, j := range s.Idle(view.fleet) {
				a.warn(fmt.Sprintf("job %s has no host: none matches %q", j.Name, j.Target))
			}
			return errors.Join(a.printJobs(listJobs(s, view), asJSON), brokenFiles(s))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each job's last output")
	return cmd
}

func listJobs(s *schedule.Scheduler, view scheduleView) []listedJob {
	jobs := []listedJob{}
	add := func(host string, j *schedule.Job) *listedJob {
		jobs = append(jobs, listedJob{
			Host: host, Job: j.Name, Cron: j.Cron, Every: j.Every, Command: j.Command, Apply: j.Apply, Tasks: j.Tasks, Target: j.Target, when: j.When(),
		})
		return &jobs[len(jobs)-1]
	}
	next := s.Next()
	for _, h := range view.selected {
		for _, j := range s.JobsOf(h) {
			row, last := add(h.Name, j), s.Last(h, j)
			if row.Next = next(j, last); !last.Started.IsZero() {
				row.Last = &lastRun{Started: last.Started, Status: last.Status, Exit: last.Exit, Error: last.Error, Seconds: last.Seconds, Truncated: last.Truncated, Notes: last.Notes}
				row.Last.Stdout, row.Last.StdoutBase64 = escape.TextOrBytes(last.Stdout)
				row.Last.Stderr, row.Last.StderrBase64 = escape.TextOrBytes(last.Stderr)
			}
		}
	}
	for _, name := range view.departed {
		for _, j := range s.Folders[name] {
			add(name, j).Gone = true
		}
	}
	slices.SortStableFunc(jobs, func(a, b listedJob) int { return natural.Compare(a.Host, b.Host) })
	return jobs
}

func (a *app) printJobs(jobs []listedJob, asJSON bool) error {
	if asJSON {
		return console.PrintJSON(a.stdout, struct {
			Version int         `json:"version"`
			Jobs    []listedJob `json:"jobs"`
		}{1, jobs})
	}
	const minute = "2006-01-02 15:04"
	t := console.NewTable(a.stdout, "HOST", "JOB", "SCHEDULE", "NEXT (UTC)", "LAST", "RUNS")
	for _, j := range jobs {
		next, last, runs := j.Next.Format(minute), "-", j.Command
		if j.Gone {
			next = "left the fleet"
		}
		if j.Last != nil {
			last = fmt.Sprintf("%s at %s", j.Last.Status, j.Last.Started.Format(minute))
		}
		if j.Apply {
			runs = strings.Join(append([]string{"apply"}, j.Tasks...), " ")
		}
		t.Row(j.Host, j.Job, j.when, next, last, runs)
	}
	return t.Flush()
}
