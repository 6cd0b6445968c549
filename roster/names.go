package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/providers"
)

// safeName keeps letters, digits, '.', '_' and '-', turns each run of anything
// else into one '-', and starts at a letter or digit. The result may be empty.
func safeName(s string) string {
	s = strings.TrimLeftFunc(s, func(r rune) bool { return !isAlphanumeric(r) })
	var b strings.Builder
	inRun := false
	for _, r := range s {
		if isNameRune(r) {
			b.WriteRune(r)
		} else if !inRun {
			b.WriteByte('-')
		}
		inRun = !isNameRune(r)
	}
	return b.String()
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isNameRune reports whether a name may hold r.
// Combining marks are allowed, because many scripts write vowels with them.
func isNameRune(r rune) bool {
	return isAlphanumeric(r) || unicode.IsMark(r) || r == '.' || r == '_' || r == '-'
}

// bareName returns the name of an instance, without an id added. from is its provider's NameFrom.
func (r *rules) bareName(h *Host, from []string) string {
	if from == nil {
		return cmp.Or(safeName(h.Instance.Name), h.Instance.ID)
	}
	for _, text := range from {
		if filled, _ := r.patterns[text].Fill(h.Fact); safeName(filled) != "" {
			return safeName(filled)
		}
	}
	return h.Instance.ID
}

// nameDuplicates sets each host's Name. It adds the instance id where running hosts share a name.
// An instance that several providers list does not count as a duplicate of itself.
func nameDuplicates(hosts []*Host) {
	first := make(map[string]*Host, len(hosts))
	duplicated := map[string]bool{}
	for _, h := range hosts {
		if h.Instance != nil && h.Instance.State != providers.StateRunning {
			continue
		}
		if other := first[h.BareName]; other == nil {
			first[h.BareName] = h
		} else if other.Identity() != h.Identity() {
			duplicated[h.BareName] = true
		}
	}
	for _, h := range hosts {
		h.Name = h.BareName
		if duplicated[h.BareName] || h.namedAfterOtherID {
			h.Name = h.Key()
		}
	}
}

// sortUnique puts hosts in natural order, and returns an error if two have the same name.
func sortUnique(hosts []*Host) error {
	slices.SortFunc(hosts, func(a, b *Host) int { return natural.Compare(a.Name, b.Name) })
	for i := 1; i < len(hosts); i++ {
		if hosts[i].Name == hosts[i-1].Name {
			return fmt.Errorf("two hosts would be named %q; rename one", hosts[i].Name)
		}
	}
	return nil
}
