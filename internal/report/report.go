// Package report turns a run's output and results into text, folds or JSON.
//
// Text that comes from a host has its control characters escaped, wherever it
// is printed. JSON and the files of an output folder hold the exact bytes.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/sshrun"
)

// A Mode is a way to show hosts' output.
type Mode int

// The modes.
const (
	Live     Mode = iota // lines as they come, each after its host's name
	Statuses             // those, and a line for each host's status
	Fold                 // at the end, each distinct output once
	Diff                 // at the end, the differences from the commonest output
	JSON                 // a line for each host as it finishes
	Silent               // nothing, for output that goes to files alone
)

// Options say what to show, and where.
type Options struct {
	Mode           Mode
	Stdout, Stderr io.Writer
	// OutDir, if set, is an existing folder that also gets each host's output and status.
	OutDir string
	// MaxOutput bounds each stream that is held in memory.
	MaxOutput int
	// Quiet leaves out the summary of a run in which every host was ok, with no note.
	Quiet bool
	// ColorOut and ColorErr say whether each stream may be coloured.
	ColorOut, ColorErr bool
	// Width, if set, returns the columns of the terminal on Stderr, and turns the progress line on.
	Width func() int
	// Retry adds how to repeat the hosts that were not ok.
	Retry bool
}

// A Reporter follows one run. It implements sshrun.Observer.
type Reporter struct {
	Options
	targets []*sshrun.Target
	began   time.Time
	copied  atomic.Int64
	stop    func()

	// A write can block for ever, so the results are never behind the screen's lock.
	screen   sync.Mutex
	progress bool // the progress line is showing

	mu      sync.Mutex
	results []sshrun.Result
	running map[int]*hostOutput
	counts  map[sshrun.Status]int
	folds   folds
}

// New starts a report on a run. Call Close after the run.
func New(run []sshrun.Task, o Options) *Reporter {
	r := &Reporter{
		Options: o, began: time.Now(), results: make([]sshrun.Result, len(run)),
		running: map[int]*hostOutput{}, counts: map[sshrun.Status]int{},
	}
	for _, task := range run {
		r.targets = append(r.targets, task.Target)
	}
	r.stop = r.showProgress()
	return r
}

// Started implements sshrun.Observer.
func (r *Reporter) Started(task int) (sshrun.Output, error) {
	out, err := r.newOutput(r.targets[task].Name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[task] = out
	return sshrun.Output{Stdout: &out.stdout, Stderr: &out.stderr}, err
}

// Say prints a line on Stderr without garbling the progress line.
func (r *Reporter) Say(line string) { r.print(r.Stderr, []byte(line+"\n")) }

// Copied counts bytes for the progress line.
func (r *Reporter) Copied(n int) { r.copied.Add(int64(n)) }

// SetSteps attaches steps to a running task's result.
func (r *Reporter) SetSteps(task int, steps []tasks.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[task].steps = steps
}

// Finished implements sshrun.Observer. The host's output is let go once it is reported.
func (r *Reporter) Finished(task int, result sshrun.Result) {
	name := r.targets[task].Name
	r.mu.Lock()
	out := r.running[task]
	r.mu.Unlock()
	var err error
	if out == nil { // skipped: an earlier run's files must not pass for this one's
		out, err = r.newOutput(name)
	}
	if err = cmp.Or(err, out.close(result)); err != nil && result.Status == sshrun.OK {
		result.Status, result.Err = sshrun.Failed, fmt.Errorf("saving the output: %w", err)
	}
	switch r.Mode {
	case JSON:
		r.print(r.Stdout, jsonLine(name, result, out))
	case Statuses:
		r.print(r.Stdout, fmt.Appendf(nil, "%s: %s\n", escape.Line(name), paint(r.ColorOut, statusColor(result.Status), label(result))))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Mode == Fold || r.Mode == Diff {
		r.folds.add(name, result, out)
	}
	r.results[task] = result
	r.counts[result.Status]++
	delete(r.running, task)
}

// Results returns the result of each task so far. An unfinished task is Lost if it started, and else Skipped.
func (r *Reporter) Results() []sshrun.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	results := slices.Clone(r.results)
	for i := range results {
		if results[i].Status != "" {
			continue
		}
		if results[i].Status = sshrun.Skipped; r.running[i] != nil {
			results[i].Status = sshrun.Lost
		}
	}
	return results
}

// Abandon ends the report with nothing more said.
func (r *Reporter) Abandon() {
	r.stop()
	r.print(r.Stderr, nil)
}

// Close prints what waits for the end of the run, and the summary.
func (r *Reporter) Close() {
	r.Abandon()
	switch r.Mode {
	case Fold:
		r.print(r.Stdout, r.folds.render(r.ColorOut, false))
	case Diff:
		r.print(r.Stdout, r.folds.render(r.ColorOut, true))
	}
	r.print(r.Stderr, r.summary())
}

// print leaves write errors to the streams' owner.
func (r *Reporter) print(w io.Writer, b []byte) {
	r.screen.Lock()
	defer r.screen.Unlock()
	r.clearProgress()
	if len(b) > 0 {
		_, _ = w.Write(b)
	}
}

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func paint(on bool, color, s string) string {
	if !on {
		return s
	}
	return "\x1b[" + color + "m" + s + "\x1b[0m"
}

func statusColor(s sshrun.Status) string {
	switch s {
	case sshrun.OK:
		return green
	case sshrun.Unreachable, sshrun.Skipped:
		return yellow
	}
	return red
}

// label is a result in a few words: "failed (exit 3)".
func label(r sshrun.Result) string {
	switch {
	case r.Reason != "":
		return fmt.Sprintf("%s (%s)", r.Status, r.Reason)
	case r.Exit > 0:
		return fmt.Sprintf("%s (exit %d)", r.Status, r.Exit)
	}
	return string(r.Status)
}
