// Package columns holds the values of a host that --columns and --sort can name.
package columns

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/roster"
)

// Formats are the values of --format for ls.
var Formats = []string{"table", "csv", "json"}

// Names returns every column but the tags.
func Names() []string { return append(roster.FactNames(), "address", "user", "age", "groups") }

// Check reports a column that does not exist.
func Check(names []string) error {
	for _, name := range names {
		if !roster.IsFact(name) && !slices.Contains(Names(), name) {
			return fmt.Errorf("unknown column %q; did you mean %q?", name, spelling.Fact(name, Names()))
		}
	}
	return nil
}

// MissingTagWarnings returns a warning for each tag among the columns that no host has.
func MissingTagWarnings(names []string, hosts []*roster.Host) (warnings []string) {
	if len(hosts) == 0 {
		return nil
	}
	for _, name := range names {
		key, isTag := strings.CutPrefix(name, "tag.")
		hasTag := func(h *roster.Host) bool { return h.Fact(name) != nil }
		if !isTag || slices.ContainsFunc(hosts, hasTag) {
			continue
		}
		warning := "none of these hosts has " + name
		if near := spelling.Closest(key, tagKeys(hosts)); near != "" {
			warning += fmt.Sprintf("; did you mean %q?", "tag."+near)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

func tagKeys(hosts []*roster.Host) (keys []string) {
	for _, h := range hosts {
		keys = slices.AppendSeq(keys, maps.Keys(h.Tags()))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Cell returns a host's value in a column, or "" if it has none.
func Cell(h *roster.Host, column string, now time.Time) string {
	switch column {
	case "name":
		return h.Name
	case "address":
		return endpoint(h)
	case "user":
		return h.User()
	case "groups":
		return strings.Join(h.Groups, ",")
	case "age":
		return age(Cell(h, "launched", now), now)
	}
	return strings.Join(h.Fact(column), ",")
}

// endpoint is a host's address, with its port if it sets one.
func endpoint(h *roster.Host) string {
	if h.Address == "" || h.Port == 0 {
		return h.Address
	}
	return roster.Gateway{Host: h.Address, Port: h.Port}.String()
}

// age returns the time since launch, rounded down, in a form that a target accepts: "90m", "47h" or "30d".
func age(launched string, now time.Time) string {
	since, err := time.Parse(time.RFC3339, launched)
	if err != nil {
		return ""
	}
	switch d := max(now.Sub(since), 0); {
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}
