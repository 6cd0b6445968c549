package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// read returns a journal, and the length of its whole lines. A last line that was cut short is passed over.
func read(file *os.File) (run *Run, size int64, err error) {
	lines := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	run = new(Run)
	_, size, err = readHead(lines, &run.Summary)
	if err == nil {
		err = readLine(lines, &run.Plan, &size)
	}
	if err != nil {
		return nil, 0, damaged(file, err)
	}
	run.Entries = newEntries(len(run.Hosts))
	if !run.wavesFit() {
		return nil, 0, damaged(file, errors.New("its waves are not those of its hosts"))
	}
	for {
		var e Entry
		err := readLine(lines, &e, &size)
		// After a crash, the last line may also be whole in length and hold zeros.
		if _, rest := lines.Peek(1); err != nil && !errors.Is(err, errTooLong) && errors.Is(rest, io.EOF) {
			return run, size, nil
		}
		if err == nil && (e.Host < 0 || e.Host >= len(run.Hosts)) {
			err = fmt.Errorf("it has no host %d", e.Host)
		}
		if err == nil && e.Stage != "" && !slices.Contains(run.Stages, e.Stage) {
			err = fmt.Errorf("it has no stage %.20q", e.Stage)
		}
		if err != nil {
			return nil, 0, damaged(file, err)
		}
		run.Entries[e.Host] = e
	}
}

func (r *Run) wavesFit() bool {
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

func readHead(lines *bufio.Reader, about *Summary) (s summary, size int64, err error) {
	if err := readLine(lines, &s, &size); err != nil {
		return s, 0, err
	}
	if s.Version != version {
		return s, 0, versionError(s.Version)
	}
	if s.Incomplete {
		return s, 0, io.EOF
	}
	err = readLine(lines, about, &size)
	return s, size, err
}

// These limits leave room for the plan of a run on 200,000 hosts, with the largest script.
const maxLine, maxCommas = 64 << 20, 2_000_000

var errTooLong = errors.New("a line is past the limit of 64 MiB, or of 2,000,000 values")

// tooLong also counts values, because a short one takes far more memory than its length.
func tooLong(line []byte) bool {
	return len(line) > maxLine || len(line) > maxCommas && bytes.Count(line, []byte(",")) > maxCommas
}

// readLine adds the line's length to size, if it is whole and valid.
func readLine(lines *bufio.Reader, record any, size *int64) error {
	var text []byte
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) && len(text) <= maxLine {
		var part []byte
		part, err = lines.ReadSlice('\n')
		text = append(text, part...)
	}
	if tooLong(text) {
		return errTooLong
	}
	if err == nil {
		err = json.Unmarshal(text, record)
	}
	if err == nil {
		*size += int64(len(text))
	}
	return err
}

type versionError int

func (v versionError) Error() string {
	return fmt.Sprintf("has format version %d, and this roster reads version %d", int(v), version)
}

func damaged(file *os.File, err error) error {
	switch {
	case errors.As(err, new(versionError)):
		return fmt.Errorf("%s %w", file.Name(), err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s is incomplete, because the run could not be recorded", file.Name())
	}
	return fmt.Errorf("%s is damaged: %w", file.Name(), err)
}

// Read reads the run with that whole id.
func (s Runs) Read(id string) (*Run, error) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	running := filelock.IsHeld(file)
	run, _, err := read(file)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	run.Running = running
	run.Changed = info.ModTime()
	return run, nil
}
