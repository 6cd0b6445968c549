package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
)

// A Budget bounds the memory that what is read may take up. A limit on bytes cannot: a value takes some 300 times
// its size if it is one letter, and hardly more than its size if it is a long text.
type Budget struct{ base, limit uint64 }

// heldLimit is for all that is kept of a roster, or of a config's files together. It has room for the largest roster that roster writes.
const heldLimit = 416 << 20

var errTooMuchHeld = fmt.Errorf("with this file, what has been read is past the limit of %d MiB in memory", heldLimit>>20)

// parseLimit is more than the parser needs for maxValues, so it stops only a file that is past that limit.
const parseLimit = 320 << 20

// smallText is the size up to which a text needs no watching: however dense it is, it parses within parseLimit.
const smallText = 1 << 20

// NewBudget starts counting from the memory that is in use now. Size is that of the text that has just been read, if any.
func NewBudget(size int) Budget {
	if size > smallText {
		runtime.GC() // garbage would count as in use, and so raise the limit by its size once it is collected
	}
	return Budget{heapSize(), heldLimit}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// spent reports whether the limit has been passed. The heap also holds garbage, and
// collecting that takes long, so it is done only once the heap is well past the limit.
func (b Budget) spent() bool {
	if heapSize() < b.base+b.limit*9/8 {
		return false
	}
	runtime.GC()
	return heapSize() > b.base+b.limit
}

// Check returns an error that names a file, if the limit has been passed.
func (b Budget) Check(name string) error {
	if b.spent() {
		return fmt.Errorf("%s: %w", name, errTooMuchHeld)
	}
	return nil
}

// CheckHosts is Check for a file of which so many hosts have been read.
func (b Budget) CheckHosts(name string, hosts int) error {
	if hosts > maxHosts {
		return fmt.Errorf("%s: it is past the limit of 250,000 hosts", name)
	}
	return b.Check(name)
}

// A brake ends the parser's input once it has built too much. The parser has no such limit, and its values can be counted only when it is done.
type brake struct {
	io.Reader
	// own is nil for a small text, which so costs nothing. If the text is a piece of a file, whole is that file's budget.
	own, whole *Budget
	unseen     int
	// err says why the input was ended.
	err error
}

func newBrake(text []byte, whole *Budget) *brake {
	b := &brake{Reader: bytes.NewReader(text), whole: whole}
	if len(text) > smallText {
		b.own = &Budget{NewBudget(len(text)).base, parseLimit}
	}
	return b
}

func (b *brake) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.unseen += n
	if b.unseen > 32<<10 {
		b.unseen = 0
		switch {
		case b.own != nil && b.own.spent():
			b.err = errTooManyValues
		case b.whole != nil && b.whole.spent():
			b.err = errTooMuchHeld
		}
	}
	if b.err != nil {
		return 0, b.err
	}
	return n, err
}

func isPastLimit(err error) bool {
	return errors.Is(err, errTooManyValues) || errors.Is(err, errTooMuchHeld)
}
