package transfer

import (
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/pkg/sftp"
)

// A growingLog is appended to just after each read that reaches its end.
type growingLog struct {
	mu      sync.Mutex
	content []byte
	// size is how much of content has been written so far.
	size int
	// growth is how many bytes each append adds. A negative value truncates the log.
	growth int
}

func (l *growingLog) ReadAt(b []byte, offset int64) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := bytes.NewReader(l.content[:l.size]).ReadAt(b, offset)
	if n < len(b) {
		l.size = max(min(l.size+l.growth, len(l.content)), 0)
	}
	return n, err
}

func (l *growingLog) Fileread(*sftp.Request) (io.ReaderAt, error) { return l, nil }

func (l *growingLog) Filelist(*sftp.Request) (sftp.ListerAt, error) { return l, nil }

func (l *growingLog) ListAt(list []fs.FileInfo, _ int64) (n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	list[0], err = fs.Stat(fstest.MapFS{"log": {Data: l.content[:l.size]}}, "log")
	return 1, err
}

func copyLog(t *testing.T, log *growingLog) ([]byte, error) {
	clientEnd, serverEnd := net.Pipe()
	defer clientEnd.Close()
	go func() { _ = sftp.NewRequestServer(serverEnd, sftp.Handlers{FileGet: log, FileList: log}).Serve() }()
	client, err := sftp.NewClientPipe(clientEnd, clientEnd, sftp.MaxPacket(packetSize))
	if err != nil {
		t.Fatal(err)
	}
	file, err := client.Open("log")
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	err = copyPrefix(&got, file, int64(log.size))
	return got.Bytes(), err
}

func TestTheCopyOfAGrowingLogIsAPrefixOfIt(t *testing.T) {
	t.Parallel()
	content := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, size := range []int{0, 100, packetSize, 3*packetSize + 100, 1 << 20} {
		for _, growth := range []int{0, 10, 5 * packetSize} {
			got, err := copyLog(t, &growingLog{content: content, size: size, growth: growth})
			isPrefix := bytes.HasPrefix(content, got)
			if err != nil || len(got) < size || !isPrefix {
				t.Errorf("from %d bytes, growing by %d: got %d bytes, a prefix: %t, %v",
					size, growth, len(got), isPrefix, err)
			}
		}
	}
}

func TestALogThatIsTruncatedDuringTheCopyIsAnError(t *testing.T) {
	t.Parallel()
	if _, err := copyLog(t, &growingLog{content: make([]byte, 1000), size: 1000, growth: -1000}); err == nil {
		t.Error("the incomplete copy was reported as a success")
	}
}
