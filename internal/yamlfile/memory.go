package yamlfile

import (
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

// parseLimit is more than the parser needs for maxValues, so it stops only a file that is past that limit.
const parseLimit = 320 << 20

// NewBudget starts counting from the memory that is in use now.
func NewBudget() Budget { return Budget{heapSize(), heldLimit} }

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// spent reports whether the limit has been passed. The heap also holds garbage, and
// collecting that takes long, so it is done only once the heap is well past the limit.
func (b Budget) spent() bool {
	if heapSize() < b.base+b.limit*5/4 {
		return false
	}
	runtime.GC()
	return heapSize() > b.base+b.limit
}

// Check returns an error that names a file, if the limit has been passed.
func (b Budget) Check(name string) error {
	if b.spent() {
		return fmt.Errorf("%s: with this file, what has been read is past the limit of %d MiB in memory", name, b.limit>>20)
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
	budget  Budget
	unseen  int
	stopped bool
}

func (b *brake) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.unseen += n
	if b.unseen > 32<<10 {
		b.unseen = 0
		if b.budget.limit == 0 { // so a small file costs nothing
			b.budget = Budget{heapSize(), parseLimit}
		}
		b.stopped = b.budget.spent()
	}
	if b.stopped {
		return 0, errTooManyValues
	}
	return n, err
}
