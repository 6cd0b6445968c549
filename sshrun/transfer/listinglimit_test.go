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

// A hugeFolder lists one name repeatedly. If times is negative, the listing never ends.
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

func TestListingStopsAtTheLimit(t *testing.T) {
	for _, c := range []struct {
		name                 string
		times, alreadyListed int
		want                 error
	}{
		{name: "a", times: 1000, alreadyListed: maxEntries - 1000},
		{name: "a", times: 1003, alreadyListed: maxEntries - 1000, want: errTooManyEntries},
		{name: "a", times: -1, alreadyListed: maxEntries - 1000, want: errTooManyEntries},
		{name: strings.Repeat("a", 1000), times: -1, want: errTooManyEntries},
	} {
		name, _ := fs.Stat(fstest.MapFS{c.name: {}}, c.name)
		clientEnd, serverEnd := net.Pipe()
		go func() {
			_ = sftp.NewRequestServer(serverEnd, sftp.Handlers{FileList: hugeFolder{name, int64(c.times)}}).Serve()
		}()
		f := &Files{handles: newSemaphore(1)}
		client, err := sftp.NewClientPipe(&listingCounter{replies: clientEnd, limits: &f.listingLimits}, clientEnd)
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.listFolders(t.Context(), client, []*remotePath{{path: "/"}}, c.alreadyListed)
		if !errors.Is(err, c.want) || err == nil && len(got) != c.times {
			t.Errorf("%d names of %d bytes: got %d, %v", c.times, len(c.name), len(got), err)
		}
		clientEnd.Close()
	}
}

// FuzzListingCounter checks that a listing is counted whatever packet precedes it, and however the reads are split.
func FuzzListingCounter(f *testing.F) {
	f.Add([]byte{103, 0, 0, 0, 1, 0, 0, 0, 9, 104, 104}, true)
	f.Add([]byte{}, false)
	f.Fuzz(func(t *testing.T, first []byte, oneByteAtATime bool) {
		if len(first) >= 9 && first[0] == 104 {
			t.Skip("it is a listing itself")
		}
		stream := append(binary.BigEndian.AppendUint32(nil, uint32(len(first))), first...)
		stream = append(stream, 0, 0, 0, 10, 104, 0, 0, 0, 2, 0, 0, 0, 7, 0) // a listing that claims seven names
		counter := &listingCounter{replies: bytes.NewReader(stream), limits: new(listingLimits)}
		if oneByteAtATime {
			counter.replies = iotest.OneByteReader(counter.replies)
		}
		var over6, over7 bool
		counter.limits.add(6, func() { over6 = true })
		counter.limits.add(7, func() { over7 = true })
		if _, err := io.ReadAll(counter); err != nil || !over6 || over7 {
			t.Errorf("seven names counted as over six: %t, over seven: %t, %v", over6, over7, err)
		}
	})
}
