// Package capped provides writers that keep only the start or the end of a stream,
// so that a host that prints endlessly cannot exhaust memory.
package capped

import (
	"hash/crc32"
	"strconv"
	"unicode/utf8"
)

// A Buffer keeps the first Limit bytes written to it, and never cuts a character in two.
type Buffer struct {
	Limit     int
	Bytes     []byte
	Truncated bool
	sum       uint32
}

func (c *Buffer) Write(b []byte) (int, error) {
	c.sum = crc32.Update(c.sum, crc32.IEEETable, b)
	if c.Truncated {
		return len(b), nil
	}
	room := min(len(b), c.Limit-len(c.Bytes))
	c.Bytes = append(c.Bytes, b[:room]...)
	if room < len(b) {
		c.Bytes = c.Bytes[:WholeRunes(c.Bytes)]
		c.Truncated = true
	}
	return len(b), nil
}

// Checksum returns a checksum of the whole stream, which distinguishes streams that differ only after the limit.
// It returns "" if the stream was not truncated.
func (c *Buffer) Checksum() string {
	if !c.Truncated {
		return ""
	}
	return strconv.FormatUint(uint64(c.sum), 16) + " "
}

// WholeRunes returns the length of b, not counting an incomplete UTF-8 character at its end.
func WholeRunes(b []byte) int {
	for i := len(b) - 1; i >= 0 && i > len(b)-utf8.UTFMax; i-- {
		if utf8.RuneStart(b[i]) {
			if !utf8.FullRune(b[i:]) {
				return i
			}
			break
		}
	}
	return len(b)
}
