package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/sshrun"
)

// parse reads a journal. It ignores a partly written last line.
// where names the journal in an error.
func parse(where string, content io.Reader) (*Run, error) {
	lines := &lineReader{in: bufio.NewReader(content)}
	run, err := lines.readRun()
	if err != nil {
		return nil, describeReadError(where, err)
	}
	run.size = lines.size
	return run, nil
}

// A lineReader decodes the lines of a journal.
type lineReader struct {
	in *bufio.Reader
	// size is the total length of the valid lines that have been read.
	size int64
}

func (r *lineReader) readRun() (*Run, error) {
	run := new(Run)
	head, err := r.readSummary(&run.Summary)
	if err != nil {
		return nil, err
	}
	run.Behind = head.Behind
	if err := r.readLine(&run.Plan); err != nil {
		return nil, err
	}
	if run.Actor == "" { // an earlier release wrote it
		run.Rollout = run.lookedLikeRollout()
	}
	if !run.wavesCoverHosts() {
		return nil, errors.New("its waves do not match its hosts")
	}
	run.Entries = newEntries(len(run.Hosts))
	run.History = make([][]StageRun, len(run.Hosts))
	for {
		var e Entry
		if err := r.readLine(&e); err != nil {
			// Ignore a bad last line. A crash may have cut it short, or left it at full length but filled with zeros.
			if r.atEOF() && !errors.Is(err, errTooLong) {
				return run, nil
			}
			return nil, err
		}
		if err := run.checkEntry(e); err != nil {
			return nil, err
		}
		previous := run.Entries[e.Host]
		if e.SameDetails {
			e.Details = previous.Details
			e.SameDetails = false
		}
		if e.Attempt == previous.Attempt && e.Result == nil && !e.WorkOutput.Kept {
			e.WorkOutput = previous.OutputSoFar()
		}
		run.History[e.Host] = addToHistory(run.History[e.Host], previous, e)
		run.Entries[e.Host] = e
	}
}

// lookedLikeRollout reports whether a run that did not record the fact had waves, hooks or a reboot.
func (r *Run) lookedLikeRollout() bool {
	takesHostsOut := func(s Stage) bool { return s == Before || s == Reboot || s == After }
	return len(r.Waves) > 1 || slices.ContainsFunc(r.Stages, takesHostsOut)
}

// FinalStatuses are those that a host's result can have.
var FinalStatuses = []sshrun.Status{
	sshrun.OK, sshrun.Failed, sshrun.Timeout, sshrun.Lost, sshrun.Unreachable, sshrun.Skipped,
}

// checkEntry returns an error if an entry refers to a host or a stage that is not in the run's plan.
func (r *Run) checkEntry(e Entry) error {
	if e.Host < 0 || e.Host >= len(r.Hosts) {
		return fmt.Errorf("it has no host %d", e.Host)
	}
	if e.Result != nil && !slices.Contains(FinalStatuses, e.Result.Status) {
		return fmt.Errorf("%.20q is not a status", e.Result.Status)
	}
	for _, stage := range []Stage{e.Stage, e.Next} {
		isPlanned := slices.Contains(r.Stages, stage) && slices.Contains(Order, stage)
		if stage != "" && stage != Verify && !isPlanned {
			return fmt.Errorf("it has no stage %.20q", stage)
		}
	}
	return nil
}

// wavesCoverHosts reports whether the waves hold each of the run's hosts exactly once, and no other host.
func (r *Run) wavesCoverHosts() bool {
	seen := map[int]bool{}
	for _, w := range r.Waves {
		for _, host := range w.Hosts {
			if host < 0 || host >= len(r.Hosts) || seen[host] {
				return false
			}
			seen[host] = true
		}
	}
	return len(seen) == len(r.Hosts)
}

// readSummary reads the first two lines: it returns the header and fills summary.
func (r *lineReader) readSummary(summary *Summary) (header, error) {
	var h header
	if err := r.readLine(&h); err != nil {
		return h, err
	}
	if h.Version != version {
		return h, versionError(h.Version)
	}
	if h.Incomplete {
		return h, io.EOF // reported in the same way as a journal that ends too early
	}
	return h, r.readLine(summary)
}

// The limits on a line leave room for the plan of a run on 200,000 hosts, with the largest script.
const maxLine = backend.MaxObjectSize

var errTooLong = errors.New("a line is past the limit of 64 MiB, or of 2,000,000 values")

func tooLong(line []byte) bool { return len(line) > maxLine || record.HasTooManyValues(line) }

// readLine decodes the next line into value.
func (r *lineReader) readLine(value any) error {
	var line []byte
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) && len(line) <= maxLine {
		var part []byte
		part, err = r.in.ReadSlice('\n')
		line = append(line, part...)
	}
	if tooLong(line) {
		return errTooLong
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(line, value); err != nil {
		return err
	}
	r.size += int64(len(line))
	return nil
}

func (r *lineReader) atEOF() bool {
	_, err := r.in.Peek(1)
	return errors.Is(err, io.EOF)
}

// A versionError is the format version of a journal that this release cannot read.
type versionError int

func (v versionError) Error() string {
	return fmt.Sprintf("has format version %d, and this roster reads version %d", int(v), version)
}

// describeReadError turns an error from a lineReader into a message that names the journal.
func describeReadError(where string, err error) error {
	switch {
	case errors.As(err, new(versionError)):
		return fmt.Errorf("%s %w", where, err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s is incomplete, because the run could not be recorded", where)
	}
	return fmt.Errorf("%s is damaged: %w", where, err)
}
