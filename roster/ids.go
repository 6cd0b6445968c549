package roster

import (
	"slices"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/providers"
)

// An idIndex knows which words are instance ids in one inventory.
//
// Whoever can tag an instance chooses its name. So a word that is an id, or is
// NAME-ID, means the instance with that id and never one that is merely named so.
type idIndex struct {
	shapes []providers.IDShape
	listed map[string]bool
	// borrowed are the names of the hosts that are named after another's id.
	borrowed map[string]bool
}

// indexIDs tells each host which words are ids. It needs every listed host,
// running or not, and must come before any of them is matched against a name.
func (c *Config) indexIDs(hosts []*Host) {
	x := &idIndex{shapes: c.IDShapes, listed: make(map[string]bool, len(hosts)), borrowed: map[string]bool{}}
	for _, h := range hosts {
		h.ids = x
		if h.Instance != nil {
			x.listed[h.Instance.ID] = true
		}
	}
	for _, h := range hosts {
		if id := x.idIn(h.BareName); id != "" && id != h.InstanceID() {
			x.borrowed[h.BareName] = true
			h.impostor = h.Instance != nil
		}
	}
}

// idIn returns the id that word is or ends in, or "".
func (x *idIndex) idIn(word string) string {
	if x == nil {
		return ""
	}
	for ending := range target.Endings(word) {
		if x.listed[ending] || slices.ContainsFunc(x.shapes, func(s providers.IDShape) bool { return s.Reserves(ending) }) {
			return ending
		}
	}
	return ""
}

// InstanceID returns the id of the host's instance, or "" for a machine.
func (h *Host) InstanceID() string { return h.Identity().ID }

// AnswersTo reports whether word, written as a literal name, means the host.
//
// An instance answers to its name, its id and NAME-ID. There NAME may be a name
// that it has since lost, unless the whole word is now the name of some other
// host, as "backup-of-i-0abc" might be: the writer may have meant either, so it means neither.
func (h *Host) AnswersTo(word string) bool {
	switch {
	case h.Instance == nil:
		return word == h.Name
	case word == h.SharedName(), word == h.Instance.ID, word == h.Key():
		return true
	}
	return h.ids != nil && h.ids.idIn(word) == h.Instance.ID && !h.ids.borrowed[word]
}

// IsAnothersID reports whether word is an id, or NAME-ID, that does not mean this host.
func (h *Host) IsAnothersID(word string) bool { return h.ids.idIn(word) != "" && !h.AnswersTo(word) }
