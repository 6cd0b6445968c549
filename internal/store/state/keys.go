package state

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
)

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

// MainFiles are the names of a config folder's main file. The folder and that file are one config, named by the folder.
var MainFiles = []string{"config.yaml", "config.yml"}

// Names returns a config's name, and then the paths of its main files. Records of
// version 1 are under one of those paths if the config was given as that file.
func Names(config string) []string {
	names := []string{config}
	for _, file := range MainFiles {
		names = append(names, filepath.Join(config, file))
	}
	return names
}

// OldKeys finds records of version 1, which knew an instance as NAME-INSTANCEID
// and a machine by its name. It goes by the id alone, because the name may have changed since.
type OldKeys[T any] struct {
	keys    target.Words
	records map[string][]T
}

// Add files a record under its old key.
func (o *OldKeys[T]) Add(key string, record T) {
	if o.records == nil {
		o.records = map[string][]T{}
	}
	o.keys.Add(key)
	o.records[key] = append(o.records[key], record)
}

// Of returns a host's records.
func (o *OldKeys[T]) Of(h *roster.Host) (records []T) {
	if h.Instance == nil {
		return o.records[h.Name]
	}
	for _, key := range o.keys.EndingIn(h.Instance.ID) {
		if h.AnswersTo(key) { // and not if the key is a machine's name
			records = append(records, o.records[key]...)
		}
	}
	return records
}
