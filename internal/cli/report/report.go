// Package report turns a run's output and results into text, folds, CSV or JSON.
//
// Text that comes from a host keeps its colours on a terminal, and has all other
// control characters escaped. JSON and the files of an output folder hold the exact bytes.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sys/unix"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A Mode is a way to show hosts' output.
type Mode int

// The modes.
const (
	Live     Mode = iota // lines as they come, each after its host's name
	Statuses             // as Live, and also a line for each host's status
	Fold                 // at the end, each distinct output once
	Diff                 // at the end, the differences from the commonest output
	JSON                 // a line for each host as it finishes
	CSV                  // at the end, a row for each host
	Silent               // nothing, for output that goes to files alone
)

// Options say what to show, and where.
type Options struct {
	Mode           Mode
	Stdout, Stderr io.Writer
	// OutDir, if set, is an existing folder that also gets each host's output and status.
	OutDir string
	// ClearOutDir removes the results of earlier runs from OutDir.
	ClearOutDir bool
	// MaxOutput bounds each stream that is held in memory.
	MaxOutput int
	// Quiet leaves out the summary of a run in which every host was ok, with no note.
	Quiet bool
	// ColorOut and ColorErr say whether each stream may be coloured.
	ColorOut, ColorErr bool
	// Width, if set, returns the columns of the terminal on Stderr, and turns the progress line on.
	Width func() int
	// Log prints the run's id, and a line with the time for each wave and stage. It is for output that goes to a file.
	Log bool
	// WorkHasEnded, if set, reports whether the host at an index is resumed after its work. Its files are then kept.
	WorkHasEnded func(index int) bool
	// MayReboot makes the summary say how many hosts rebooted, even if none did.
	MayReboot bool
	// Retry adds a hint on how to retry the hosts that were not ok.
	Retry bool
	// IsAbandoned, if set, reports whether "roster stop --abandon" has closed a run.
	IsAbandoned func(id string) bool
	// Resume, if set, returns the command that resumes a run.
	Resume func(id string) string
	// Line, if set, goes into the JSON, to tell the runs of a shell apart.
	Line string
	// Columns are the facts that CSV adds to each row.
	Columns []string
	// AllNames keeps long lists of names from being shortened.
	AllNames bool
	// IsPlainRun is set for a command with no waves or stages, such as "tail -F". Ctrl-C is a normal way to end it.
	IsPlainRun bool
	// StaysOpen says that a second Ctrl-C does not end the program.
	StaysOpen bool
	// Took, if set, is shown in place of the time since the first host started.
	Took time.Duration
}

// A Reporter follows one run. Give Output to the run's rollout, and each result to Add.
type Reporter struct {
	Options
	hosts  []*roster.Host
	copied atomic.Int64

	// The clock and the progress line start with the first host, which comes after any prompt.
	startOnce    sync.Once
	clearErr     error
	began        time.Time
	stopProgress func()

	// screen orders the writes. A write can block for ever, so nothing else waits behind this lock.
	screen        sync.Mutex
	progressShown bool

	mu      sync.Mutex
	results []fleet.Result
	running map[int]*hostOutput
	counts  map[sshrun.Status]int
	folds   folds
	csvRows [][]string
	// printed holds the indexes of the hosts that had any output.
	printed map[int]bool
	// id is "" for a run with no journal.
	id          string
	wave, waves int
	stages      map[int]string // of the running hosts
	// stoppedBy names what interrupted the run, such as "Ctrl-C". It is "" if nothing has.
	stoppedBy string
}

// New returns a reporter for a run on hosts. Call Close or Abandon after the run.
func New(hosts []*roster.Host, o Options) *Reporter {
	return &Reporter{
		Options:      o,
		hosts:        hosts,
		stopProgress: func() {},
		results:      make([]fleet.Result, len(hosts)),
		running:      map[int]*hostOutput{},
		counts:       map[sshrun.Status]int{},
		folds:        folds{},
		csvRows:      make([][]string, len(hosts)),
		printed:      map[int]bool{},
		stages:       map[int]string{},
	}
}

// Output opens the output of the host at an index. A host that is skipped gets
// its files too, so that the files of an earlier run are not mistaken for this run's.
func (r *Reporter) Output(index int) (fleet.Output, error) {
	r.startOnce.Do(func() {
		r.began = time.Now()
		r.stopProgress = r.showProgress()
		// Only now, because a rollout that is locked out must not remove the files of the one that is running.
		if r.ClearOutDir && r.OutDir != "" {
			r.clearErr = clearOutDir(r.OutDir)
		}
	})
	out, err := r.newOutput(r.hosts[index].Name, r.WorkHasEnded != nil && r.WorkHasEnded(index))
	err = cmp.Or(r.clearErr, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[index] = out
	return fleet.Output{Stdout: &out.stdout, Stderr: &out.stderr, Close: out.close, HasWork: out.hasWork}, err
}

// Watch returns the callbacks through which a run reports its progress.
func (r *Reporter) Watch() fleet.Watch {
	return fleet.Watch{
		Recorded: func(id string) {
			r.locked(func() { r.id = id })
			r.log("run %s, on %s", id, english.Plural(len(r.hosts), "host", ""))
		},
		Wave: func(wave, waves int) {
			r.locked(func() {
				r.wave = wave
				r.waves = waves
			})
			r.log("wave %d of %d", wave, waves)
		},
		Stage: func(index int, stage string) {
			r.locked(func() { r.stages[index] = stage })
			r.log("%s %s", activityOf(stage), r.hosts[index].Name)
		},
		Copied: func(bytes int) { r.copied.Add(int64(bytes)) },
	}
}

// log prints a line with the time, if the options ask for those.
func (r *Reporter) log(format string, args ...any) {
	if r.Log {
		r.print(r.Stderr, fmt.Appendf(nil, "%s %s\n", time.Now().Format(time.RFC3339),
			escape.Line(fmt.Sprintf(format, args...))))
	}
}

func (r *Reporter) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// Interrupted says that the run is being stopped by a signal.
func (r *Reporter) Interrupted(signal os.Signal) {
	by := ctrlC
	if number, ok := signal.(syscall.Signal); ok && signal != os.Interrupt {
		by = unix.SignalName(number)
	}
	r.locked(func() { r.stoppedBy = by })
	message := "roster: interrupted: stopping the running hosts"
	if by != ctrlC || !r.StaysOpen {
		message += "; a second " + by + " exits at once"
	}
	r.print(r.Stderr, []byte(message+"\n"))
}

const ctrlC = "Ctrl-C"

// stoppedLabel returns what to call a host whose work an interrupt has stopped, or "" if nothing has interrupted the run.
func (r *Reporter) stoppedLabel() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stoppedBy == "" {
		return ""
	}
	return "stopped by " + r.stoppedBy
}

// wasStopped reports whether an interrupt ended a host's work, which is then known to have ended.
func wasStopped(r sshrun.Result) bool { return errors.Is(r.Err, sshrun.ErrStopped) }

// describe is like label, in color. It does not call work failed that the user has stopped.
func (r *Reporter) describe(result sshrun.Result, color bool) string {
	if stopped := r.stoppedLabel(); stopped != "" && wasStopped(result) {
		return paint(color, yellow, stopped)
	}
	return paint(color, statusColor(result.Status), label(result))
}

// HowToResume returns a line with the command that resumes the run, or "" if there is none.
func (r *Reporter) HowToResume() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.id == "" || r.Resume == nil {
		return ""
	}
	return "To continue where it stopped: " + escape.Line(r.Resume(r.id)) + "\n"
}

// Replay reports results that hold their own output, as if their run were happening now.
func Replay(results []fleet.Result, id string, o Options) error {
	hosts := make([]*roster.Host, len(results))
	for i, result := range results {
		hosts[i] = result.Host
	}
	r := New(hosts, o)
	r.id = id
	var errs []error
	for i, result := range results {
		if o.Mode == Statuses {
			r.print(r.Stdout, describeHistory(result))
		}
		out, err := r.Output(i)
		if err == nil {
			_, _ = out.Stdout.Write(result.Stdout) // Close reports a file that could not be written
			_, _ = out.Stderr.Write(result.Stderr)
			err = out.Close(result)
		}
		result.Index = i
		errs = append(errs, err)
		r.Add(result)
	}
	r.Close()
	return errors.Join(errs...)
}

// Add reports a host's result, and frees its buffered output.
func (r *Reporter) Add(result fleet.Result) {
	status := r.describe(result.Result, r.ColorOut)
	r.mu.Lock()
	out := r.running[result.Index]
	switch r.Mode {
	case Fold, Diff:
		r.folds.add(result, status, out)
	case CSV:
		r.csvRows[result.Index] = r.csvRow(result, out)
	}
	r.printed[result.Index] = out.hasOutput()
	r.results[result.Index] = result
	r.counts[result.Status]++
	delete(r.running, result.Index)
	delete(r.stages, result.Index)
	r.mu.Unlock()

	if result.Status != sshrun.Skipped {
		r.log("finished %s: %s", r.hosts[result.Index].Name, label(result.Result))
	}
	switch r.Mode {
	case JSON:
		r.print(r.Stdout, jsonLine(result, r.Line, out))
	case Statuses:
		if result.Rebooted {
			status += ", rebooted"
		}
		r.print(r.Stdout, fmt.Appendf(nil, "%s: %s\n", escape.Line(result.Host.Name), status))
	}
}

// Abandon erases the progress line, and ends the report without a summary.
func (r *Reporter) Abandon() {
	r.stopProgress()
	r.screen.Lock()
	defer r.screen.Unlock()
	r.clearProgress()
}

// Close prints the folded output, if the mode has any, and the summary.
func (r *Reporter) Close() {
	r.Abandon()
	switch r.Mode {
	case Fold:
		r.print(r.Stdout, r.renderFolds(false))
	case Diff:
		r.print(r.Stdout, r.renderFolds(true))
	case CSV:
		r.print(r.Stdout, r.csv())
	}
	r.print(r.Stderr, r.summary())
}

// print ignores write errors. The caller's streams keep the first one, and report it at the end.
func (r *Reporter) print(w io.Writer, b []byte) {
	r.screen.Lock()
	defer r.screen.Unlock()
	r.clearProgress()
	if len(b) > 0 {
		_, _ = w.Write(b)
	}
}

// SGR codes, for paint.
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
	case sshrun.Unreachable, sshrun.Skipped, journal.Running, journal.Waiting:
		return yellow
	}
	return red
}

// label is a result in a few words: "failed (exit 3)".
func label(r sshrun.Result) string {
	switch {
	case r.Reason != "":
		return fmt.Sprintf("%s (%s)", r.Status, escape.Line(string(r.Reason)))
	case r.Exit > 0 && r.Status != sshrun.OK:
		return fmt.Sprintf("%s (exit %d)", r.Status, r.Exit)
	}
	return string(r.Status)
}
