package fleet

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// A savedOutput is a local copy of a durable command's output. The zero value saves nothing.
//
// The copy on the host is removed when the work ends, but the result is reported only after the later stages.
// If roster is killed in between, the resumed run reads the output from the local copy.
type savedOutput struct {
	// prefix is the path of the two files, without their suffixes.
	prefix string
}

const (
	stdoutSuffix = ".stdout"
	stderrSuffix = ".stderr"
	// savedOutputFiles is how many files a savedOutput keeps open.
	savedOutputFiles = 2
)

// tee empties the saved output, and returns writers that write both to it and to the given writers, which may be nil.
func (s savedOutput) tee(stdout, stderr io.Writer) (teeStdout, teeStderr io.Writer, closeFiles func()) {
	stdout = cmp.Or(stdout, io.Discard)
	stderr = cmp.Or(stderr, io.Discard)
	if s.prefix == "" || os.MkdirAll(filepath.Dir(s.prefix), 0o700) != nil {
		return stdout, stderr, func() {}
	}
	stdoutFile := createBestEffort(s.prefix + stdoutSuffix)
	stderrFile := createBestEffort(s.prefix + stderrSuffix)
	closeFiles = func() {
		stdoutFile.close()
		stderrFile.close()
	}
	return io.MultiWriter(stdoutFile, stdout), io.MultiWriter(stderrFile, stderr), closeFiles
}

// replay writes the saved output to the given writers.
func (s savedOutput) replay(stdout, stderr io.Writer) {
	copyFileTo(stdout, s.prefix+stdoutSuffix)
	copyFileTo(stderr, s.prefix+stderrSuffix)
}

func copyFileTo(w io.Writer, path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = io.Copy(w, file) // the host's Output reports its own write errors
}

func (s savedOutput) remove() {
	if s.prefix != "" {
		_ = os.Remove(s.prefix + stdoutSuffix)
		_ = os.Remove(s.prefix + stderrSuffix)
	}
}

// maxSavedOutput bounds the local copy of each stream, so that a talkative command cannot fill the state folder's disk.
const maxSavedOutput = 1 << 20

const savedOutputCut = "\n[roster kept only the first MiB of this output while the run was interrupted]\n"

// A bestEffortFile keeps the start of a stream. It ignores all errors, so that a full disk on this machine
// does not fail the host.
type bestEffortFile struct {
	file *os.File // nil if the file could not be created
	size int
}

func createBestEffort(path string) *bestEffortFile {
	file, _ := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &bestEffortFile{file: file}
}

func (b *bestEffortFile) Write(p []byte) (int, error) {
	room := maxSavedOutput - b.size
	b.size += len(p)
	switch {
	case room >= len(p):
		_, _ = b.file.Write(p)
	case room >= 0:
		_, _ = b.file.Write(slices.Concat(p[:room], []byte(savedOutputCut)))
	}
	return len(p), nil
}

func (b *bestEffortFile) close() { _ = b.file.Close() }
