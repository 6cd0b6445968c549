package fleet

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
)

// A spool is a local copy of a durable command's output.
// Its value is the path of its two files, without ".stdout" or ".stderr".
// The host's own copy is removed when the work ends, and a result is reported only after the later stages.
// If roster is killed in between, resume reads the output from this copy.
type spool string

var spoolSuffixes = [2]string{".stdout", ".stderr"}

// tee returns streams that also write to the spool, which starts afresh.
func (s spool) tee(stdout, stderr io.Writer) (streams [2]io.Writer, done func()) {
	streams = [2]io.Writer{cmp.Or(stdout, io.Discard), cmp.Or(stderr, io.Discard)}
	if s == "" || os.MkdirAll(filepath.Dir(string(s)), 0o700) != nil {
		return streams, func() {}
	}
	var files [2]*os.File
	for i, suffix := range spoolSuffixes {
		files[i], _ = os.OpenFile(string(s)+suffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		streams[i] = io.MultiWriter(bestEffort{files[i]}, streams[i])
	}
	return streams, func() {
		_ = files[0].Close()
		_ = files[1].Close()
	}
}

// bestEffort keeps a full disk on this machine from failing the host. Its file may be nil.
type bestEffort struct{ file *os.File }

func (b bestEffort) Write(p []byte) (int, error) {
	_, _ = b.file.Write(p)
	return len(p), nil
}

func (s spool) replay(stdout, stderr io.Writer) {
	for i, to := range []io.Writer{stdout, stderr} {
		if file, err := os.Open(string(s) + spoolSuffixes[i]); err == nil {
			_, _ = io.Copy(to, file) // the host's output keeps its own errors
			_ = file.Close()
		}
	}
}

func (s spool) remove() {
	if s != "" {
		_ = os.Remove(string(s) + spoolSuffixes[0])
		_ = os.Remove(string(s) + spoolSuffixes[1])
	}
}
