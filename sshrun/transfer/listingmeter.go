package transfer

import (
	"encoding/binary"
	"io"
	"sync"
)

// maxListingBytes bounds what a host may send for the folders at one depth of a copy, however few names that holds.
const maxListingBytes = 256 << 20

// A listingMeter counts the names in an SFTP server's replies as they arrive. The library
// returns a folder only when it is whole, so by itself it would hold an endless one.
type listingMeter struct {
	replies io.Reader
	// head gathers the start of a packet: its length, its type, its id and, in a listing, its number of names.
	head []byte
	// rest is how much of the packet is still to come after its head.
	rest int64
	*listingWatches
}

// listingWatches are the calls that are listing folders now.
type listingWatches struct {
	mu      sync.Mutex
	watches map[*listingWatch]bool
}

// A listingWatch is what one caller still allows.
type listingWatch struct {
	names, bytes int64
	exceeded     func()
}

// watch calls exceeded once more than so many names have arrived, or more than maxListingBytes.
// It does so until stop is called.
func (m *listingWatches) watch(names int, exceeded func()) (stop func()) {
	w := &listingWatch{int64(names), maxListingBytes, exceeded}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watches == nil {
		m.watches = map[*listingWatch]bool{}
	}
	m.watches[w] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watches, w)
	}
}

func (m *listingMeter) Read(b []byte) (int, error) {
	n, err := m.replies.Read(b)
	for unseen := b[:n]; len(unseen) > 0; {
		if m.rest > 0 {
			skipped := min(m.rest, int64(len(unseen)))
			m.rest = m.rest - skipped
			unseen = unseen[skipped:]
			continue
		}
		m.head = append(m.head, unseen[0])
		unseen = unseen[1:]
		m.readHead()
	}
	return n, err
}

// readHead acts on the head once it is whole.
func (m *listingMeter) readHead() {
	const lengthSize, headSize, typeName = 4, 13, 104
	if len(m.head) < lengthSize {
		return
	}
	size := lengthSize + int64(binary.BigEndian.Uint32(m.head))
	if int64(len(m.head)) < min(size, headSize) {
		return
	}
	if len(m.head) == headSize && m.head[lengthSize] == typeName {
		m.count(max(int64(binary.BigEndian.Uint32(m.head[headSize-4:])), 1), size) // endless empty replies must end too
	}
	m.rest = size - int64(len(m.head))
	m.head = m.head[:0]
}

func (m *listingWatches) count(names, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for w := range m.watches {
		w.names = w.names - names
		w.bytes = w.bytes - bytes
		if w.names < 0 || w.bytes < 0 {
			w.exceeded()
		}
	}
}
