package fleet

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/store/journal"
)

// A savedOutput is a local copy of a durable command's output. The zero value saves nothing.
//
// The copy on the host is removed when the work ends, but the result is reported only after the later stages.
// If roster is killed in between, the resumed run reads the output from the local copy.
type savedOutput struct {
	// prefix is the path of the two files, without their suffixes.
	prefix string
	// stdout and stderr are set by tee.
	stdout, stderr bestEffortFile
}

const (
	stdoutSuffix = ".stdout"
	stderrSuffix = ".stderr"
	// savedOutputFiles is how many files a savedOutput keeps open.
	savedOutputFiles = 2
)

// tee returns writers that write both to the saved output and to the given writers. It first replays what came before
// the step that the work is resumed at, if any, and drops the rest.
func (s *savedOutput) tee(stdout, stderr io.Writer, resumed journal.Step) (teeStdout, teeStderr io.Writer) {
	if s.prefix == "" || os.MkdirAll(filepath.Dir(s.prefix), 0o700) != nil {
		return stdout, stderr
	}
	return s.stdout.tee(s.prefix+stdoutSuffix, stdout, resumed.Stdout),
		s.stderr.tee(s.prefix+stderrSuffix, stderr, resumed.Stderr)
}

// close closes the files of tee.
func (s *savedOutput) close() {
	_ = s.stdout.file.Close()
	_ = s.stderr.file.Close()
}

// replay writes the saved output to the given writers.
func (s *savedOutput) replay(stdout, stderr io.Writer) {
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

func (s *savedOutput) remove() {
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

// tee opens the file, keeps its first bytes and writes them to w, and returns a writer to both.
func (b *bestEffortFile) tee(path string, w io.Writer, keep int) io.Writer {
	b.file, _ = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	kept, _ := io.CopyN(w, b.file, int64(keep))
	_ = b.file.Truncate(kept)
	b.size = int(kept)
	return io.MultiWriter(b, w)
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
