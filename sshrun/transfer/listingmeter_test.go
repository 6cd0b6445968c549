package transfer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/pkg/sftp"
)

// A hugeFolder lists one name so many times, or for ever if that is negative.
type hugeFolder struct {
	name  fs.FileInfo
	times int64
}

func (h hugeFolder) Filelist(*sftp.Request) (sftp.ListerAt, error) { return h, nil }

func (h hugeFolder) ListAt(list []fs.FileInfo, offset int64) (n int, err error) {
	for ; n < len(list) && offset+int64(n) != h.times; n++ {
		list[n] = h.name
	}
	if n < len(list) {
		err = io.EOF
	}
	return n, err
}

func TestAFolderIsGivenUpAtTheLimit(t *testing.T) {
	for _, c := range []struct {
		name         string
		times, known int
		want         error
	}{
		{"a", 1000, maxEntries - 1000, nil},
		{"a", 1003, maxEntries - 1000, errTooManyEntries},
		{"a", -1, maxEntries - 1000, errTooManyEntries},
		{strings.Repeat("a", 1000), -1, 0, errTooManyEntries},
	} {
		name, _ := fs.Stat(fstest.MapFS{c.name: {}}, c.name)
		near, far := net.Pipe()
		go func() {
			_ = sftp.NewRequestServer(far, sftp.Handlers{FileList: hugeFolder{name, int64(c.times)}}).Serve()
		}()
		f := &Files{handles: newWindow(1)}
		client, err := sftp.NewClientPipe(&listingMeter{replies: near, listingWatches: &f.listings}, near)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.listFolders(t.Context(), client, []*place{{path: "/"}}, c.known); !errors.Is(err, c.want) || err == nil && len(got) != c.times {
			t.Errorf("%d names of %d bytes: got %d, %v", c.times, len(c.name), len(got), err)
		}
		near.Close()
	}
}

// FuzzListingMeter checks that no packet hides a later listing, however the bytes are split.
func FuzzListingMeter(f *testing.F) {
	f.Add([]byte{103, 0, 0, 0, 1, 0, 0, 0, 9, 104, 104}, true)
	f.Add([]byte{}, false)
	f.Fuzz(func(t *testing.T, first []byte, byBytes bool) {
		if len(first) >= 9 && first[0] == 104 {
			t.Skip("it is a listing itself")
		}
		stream := append(binary.BigEndian.AppendUint32(nil, uint32(len(first))), first...)
		meter := &listingMeter{replies: bytes.NewReader(append(stream, 0, 0, 0, 10, 104, 0, 0, 0, 2, 0, 0, 0, 7, 0)), listingWatches: new(listingWatches)}
		if byBytes {
			meter.replies = iotest.OneByteReader(meter.replies)
		}
		var over6, over7 bool
		meter.watch(6, func() { over6 = true })
		meter.watch(7, func() { over7 = true })
		if _, err := io.ReadAll(meter); err != nil || !over6 || over7 {
			t.Errorf("seven names counted as over six: %t, over seven: %t, %v", over6, over7, err)
		}
	})
}
