// Package history shows the runs that the journal has recorded. It asks no cloud.
package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// Runs are the recorded runs of one config.
type Runs struct{ store journal.Runs }

// Open returns the runs in a store.
func Open(s *store.Store) Runs {
	runs, _ := s.Runs() // a command's fleet always has a name
	return Runs{runs}
}

type jsonRun struct {
	ID      string                `json:"id"`
	Time    time.Time             `json:"time"`
	User    string                `json:"user"`
	Target  string                `json:"target"`
	Work    string                `json:"work"`
	Counts  map[sshrun.Status]int `json:"counts"`
	Running bool                  `json:"running"`
}

// Print lists the runs, the newest first. Those that cannot be read are named in a warning.
func (r Runs) Print(w io.Writer, asJSON bool, log *slog.Logger) error {
	runs, err := r.store.List(func(unreadable error) { log.Warn(unreadable.Error()) })
	if err != nil {
		return err
	}
	if !asJSON {
		return printTable(w, runs)
	}
	out := bufio.NewWriter(w)
	for _, run := range runs {
		if err := console.PrintJSON(out, jsonRun{run.ID, run.Time, run.User, run.Target, run.Work, run.Counts, run.Running}); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printTable(w io.Writer, runs []journal.Listed) error {
	table := console.NewTable(w, "ID", "TIME", "USER", "TARGET", "RESULT", "WORK")
	for _, run := range runs {
		table.Row(run.ID, run.Time.Local().Format(time.DateTime), run.User, brief(run.Target, 30), result(run), brief(run.Work, 60))
	}
	return table.Flush()
}

func result(run journal.Listed) string {
	var parts []string
	if run.Running {
		parts = append(parts, "still running")
	}
	for _, status := range []sshrun.Status{sshrun.OK, sshrun.Failed, sshrun.Timeout, sshrun.Lost, sshrun.Unreachable, sshrun.Skipped} {
		word := string(status)
		if run.Running {
			word = cmp.Or(map[sshrun.Status]string{sshrun.Lost: "at work or lost", sshrun.Skipped: "to go"}[status], word)
		}
		if n := run.Counts[status]; n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+word)
		}
	}
	return strings.Join(parts, ", ")
}

// brief returns the first line of s, cut to so many characters.
func brief(s string, most int) string {
	first, _, more := strings.Cut(s, "\n")
	if !more && utf8.RuneCountInString(s) <= most {
		return s
	}
	return fmt.Sprintf("%.*s...", most-3, first)
}

// A Run is one recorded run.
type Run struct {
	ID      string
	Running bool
	// Request is what the command that began it stored.
	Request json.RawMessage
	// Results has one for each host, of which only the Name is set.
	Results []fleet.Result
	// Took is the time from its start to its last entry.
	Took time.Duration
}

// Find reads the run that word means: an id, the start of one, or "last".
func (r Runs) Find(word string) (*Run, error) {
	id, err := r.store.Find(word)
	if err != nil {
		return nil, err
	}
	stored, err := r.store.Read(id)
	if err != nil {
		return nil, err
	}
	run := &Run{ID: id, Running: stored.Running, Request: stored.Request, Took: max(stored.Changed.Sub(stored.Time), time.Millisecond)}
	for i, e := range stored.Entries {
		result := fleet.Result{Result: e.Outcome(stored.Running), Host: &roster.Host{Name: stored.Hosts[i].Name}, Rebooted: e.Rebooted, Drained: e.Drained}
		result.Stage = string(rollout.Pending(e, stored.Stages))
		result.Resumable = !stored.Running && rollout.MoveFor(e, stored.Durable, rollout.Retries{}).GoesOn()
		if s := e.Result; s != nil {
			result.Stage, result.Stdout, result.Stderr, result.Truncated = string(s.Stage), s.Stdout, s.Stderr, s.Truncated
			result.Copied = s.Copied
			_ = json.Unmarshal(s.Steps, &result.Steps) // most work has none
		} else if e.Drained {
			result.Notes = []string{"it is drained"}
		}
		run.Results = append(run.Results, result)
	}
	return run, nil
}
