// Package record defines the format of roster's stored records: one line of JSON that starts with a format version.
package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/cloudroster/roster/roster"
)

// A Header starts every record. Embed it.
type Header struct {
	Version int `json:"version"`
}

func (h *Header) header() *Header { return h }

// A Record is a struct that embeds Header. Each kind of record has its own format version.
type Record interface {
	header() *Header
	// FormatVersion returns the one version that the type reads and writes.
	FormatVersion() int
}

// Decode fills r from its stored content. The argument where is the record's location, for error messages.
func Decode(where string, content []byte, r Record) error {
	if err := json.Unmarshal(content, r); err != nil {
		return fmt.Errorf("%s is damaged: %w", where, err)
	}
	if v := r.header().Version; v != r.FormatVersion() {
		return fmt.Errorf("%s has format version %d, and this roster reads version %d", where, v, r.FormatVersion())
	}
	return nil
}

// Encode returns the content to store for a record.
func Encode(r Record) ([]byte, error) {
	r.header().Version = r.FormatVersion()
	content, err := json.Marshal(r)
	return append(content, '\n'), err
}

// Key hashes the values that identify a record, such as a fleet's name and a job's name, into a file name. Never change
// the hash or the parts that a caller passes: existing records would no longer be found.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// HostKey is Key for a record that belongs to one host.
func HostKey(id roster.Identity, parts ...string) string {
	return Key(append([]string{id.Driver, id.Account, id.ID, id.Machine}, parts...)...)
}

// HasTooManyValues reports whether JSON may have more than 2,000,000 values. A limit on bytes is not enough,
// because a short value takes far more memory when it is decoded than it does as text.
func HasTooManyValues(content []byte) bool {
	const maxCommas = 2_000_000
	return len(content) > maxCommas && bytes.Count(content, []byte(",")) > maxCommas
}
