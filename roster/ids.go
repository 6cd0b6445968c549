package roster

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// An idIndex knows which words are instance ids in one inventory.
//
// Whoever can tag an instance chooses its name. So a word that is an id, or is
// NAME-ID, means the instance with that id and never one that is merely named so.
//
// Only an id with the shape that its driver declares counts. Otherwise, with
// the ids 101 to 103, "web-103" would select whichever instance has the id 103.
type idIndex struct {
	shapes []providers.IDShape
	listed map[string]bool
	// machines are the configured machines' names, which never mean an instance by its id.
	machines map[string]bool
}

// indexIDs tells each host which words are ids. It needs every listed host,
// running or not, and must come before any of them is matched against a name.
func (c *Config) indexIDs(hosts []*Host) {
	x := &idIndex{shapes: slices.Collect(maps.Values(c.IDShapes)), listed: make(map[string]bool, len(hosts)), machines: map[string]bool{}}
	for _, h := range hosts {
		h.ids = x
		switch {
		case h.Instance == nil:
			x.machines[h.Name] = true
		case c.IDShapes[h.Instance.Driver].Declares(h.Instance.ID):
			h.hasShapedID = true
			x.listed[h.Instance.ID] = true
		}
	}
	for _, h := range hosts {
		id := x.idIn(h.BareName)
		h.impostor = h.Instance != nil && id != "" && (id != h.Instance.ID || !h.hasShapedID)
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
// An instance answers to its name, to its id, and to NAME-ID with any NAME,
// so that what was written before a rename still means it afterwards.
func (h *Host) AnswersTo(word string) bool {
	switch {
	case h.Instance == nil:
		return word == h.Name
	case word == h.SharedName(), word == h.Key():
		return true
	case !h.hasShapedID:
		return false
	}
	return word == h.Instance.ID || h.ids.idIn(word) == h.Instance.ID && !h.ids.machines[word]
}

// HadKey reports whether key, from a stored record, was the instance's [Host.Key] under today's name or an earlier one.
func (h *Host) HadKey(key string) bool {
	if !strings.HasSuffix(key, "-"+h.Instance.ID) {
		return false
	}
	return key == h.Key() || h.ids == nil || !h.ids.machines[key] && !h.IsAnothersID(key)
}

// contested returns the words that mean one instance by an old NAME-ID, and are also the name
// of another. Whoever types "copy-of-i-0abc" may well mean the instance that is called so.
func contested(words []string, hosts []*Host) []string {
	impostors := map[string]bool{}
	for _, h := range hosts {
		if h.impostor {
			impostors[h.BareName] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		byOldName := func(h *Host) bool {
			return h.AnswersTo(word) && word != h.SharedName() && word != h.InstanceID() && word != h.Key()
		}
		return !impostors[word] || !slices.ContainsFunc(hosts, byOldName)
	})
}

// IsAnothersID reports whether word is an id, or NAME-ID, that does not mean this host.
func (h *Host) IsAnothersID(word string) bool { return h.ids.idIn(word) != "" && !h.AnswersTo(word) }
