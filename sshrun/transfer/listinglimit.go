package transfer

import (
	"encoding/binary"
	"io"
	"sync"
)

// maxListingBytes limits the size of the listings for one level of a copy's folders, however few names they contain.
const maxListingBytes = 256 << 20

// listingLimits holds a limit for each call to listFolders that is in progress. It is safe for concurrent use.
type listingLimits struct {
	mu     sync.Mutex
	active map[*listingLimit]bool
}

// A listingLimit is how much more one call to listFolders may receive.
type listingLimit struct {
	namesLeft  int64
	bytesLeft  int64
	onExceeded func()
}

// add arranges for onExceeded to be called once more than maxNames names, or more than maxListingBytes, have arrived.
// The limit applies until remove is called.
func (l *listingLimits) add(maxNames int, onExceeded func()) (remove func()) {
	limit := &listingLimit{namesLeft: int64(maxNames), bytesLeft: maxListingBytes, onExceeded: onExceeded}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active == nil {
		l.active = map[*listingLimit]bool{}
	}
	l.active[limit] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.active, limit)
	}
}

// count counts one reply against every active limit.
func (l *listingLimits) count(names, bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for limit := range l.active {
		limit.namesLeft -= names
		limit.bytesLeft -= bytes
		if limit.namesLeft < 0 || limit.bytesLeft < 0 {
			limit.onExceeded()
		}
	}
}

// A listingCounter counts the names in an SFTP server's replies as they arrive. The sftp package returns
// a listing only when it is complete, so a host that sent an endless listing could otherwise use up all memory.
type listingCounter struct {
	replies io.Reader
	limits  *listingLimits
	// header collects the start of the current packet: its length, type and id and, in a listing, the number of names.
	header []byte
	// bodyLeft is how many bytes of the current packet are still to come after its header.
	bodyLeft int64
}

func (c *listingCounter) Read(b []byte) (int, error) {
	n, err := c.replies.Read(b)
	for unparsed := b[:n]; len(unparsed) > 0; {
		if c.bodyLeft > 0 {
			skipped := min(c.bodyLeft, int64(len(unparsed)))
			c.bodyLeft -= skipped
			unparsed = unparsed[skipped:]
			continue
		}
		c.header = append(c.header, unparsed[0])
		unparsed = unparsed[1:]
		c.parseHeader()
	}
	return n, err
}

// parseHeader does nothing until the header is complete. It then counts the packet, if the packet is a listing.
func (c *listingCounter) parseHeader() {
	const (
		lengthSize      = 4
		typeOffset      = 4
		nameCountOffset = 9
		headerSize      = 13
		typeListing     = 104 // SSH_FXP_NAME
	)
	if len(c.header) < lengthSize {
		return
	}
	size := lengthSize + int64(binary.BigEndian.Uint32(c.header))
	if int64(len(c.header)) < min(size, headerSize) {
		return
	}
	if len(c.header) == headerSize && c.header[typeOffset] == typeListing {
		names := int64(binary.BigEndian.Uint32(c.header[nameCountOffset:]))
		c.limits.count(max(names, 1), size) // an endless series of empty replies must also reach the limit
	}
	c.bodyLeft = size - int64(len(c.header))
	c.header = c.header[:0]
}
