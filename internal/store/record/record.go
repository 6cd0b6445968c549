// Package record is the format of what roster stores: a line of JSON that starts with its version.
package record

import (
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

// A Record is a struct that embeds Header. Each kind has a version of its own.
type Record interface {
	header() *Header
	// FormatVersion returns the one version that the type reads and writes.
	FormatVersion() int
}

// Decode fills r from its stored content. Errors name the record by where.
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

// Key names a record after everything that it belongs to. Stored records are
// found by it, so neither it nor any caller's parts may change.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// HostKey is Key for a record that belongs to one host.
func HostKey(id roster.Identity, parts ...string) string {
	return Key(append([]string{id.Driver, id.Account, id.ID, id.Machine}, parts...)...)
}
