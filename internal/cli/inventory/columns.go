package inventory

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/roster"
)

// A layout says what to show of each host, and in which order. The zero value is the default table.
type layout struct {
	// Columns are facts, or address, user or age.
	Columns []string
	// Sort holds columns too, which need not be shown. A leading '-' reverses one.
	Sort []string
	// NamesOnly prints one name a line, with no header.
	NamesOnly bool
	// LeftOut adds a column with the reason why an instance is left out of the roster.
	LeftOut bool
}

var (
	defaultColumns = []string{"name", "address", "user", "provider", "zone", "instance_id", "profile"}
	defaultHeader  = []string{"NAME", "ADDRESS", "USER", "PROVIDER", "ZONE", "INSTANCE", "PROFILES"}
)

// ColumnNames returns every column but the tags.
func ColumnNames() []string { return append(roster.FactNames(), "address", "user", "age") }

// namedColumns returns the columns that --columns and --sort name.
func (l layout) namedColumns() []string {
	names := slices.Clone(l.Columns)
	for _, key := range l.Sort {
		names = append(names, strings.TrimPrefix(key, "-"))
	}
	return names
}

// Check reports a column that does not exist.
func (l layout) Check() error {
	for _, name := range l.namedColumns() {
		if !roster.IsFact(name) && !slices.Contains(ColumnNames(), name) {
			return fmt.Errorf("unknown column %q; did you mean %q?", name, spelling.Fact(name, ColumnNames()))
		}
	}
	return nil
}

// NeedsUsers reports whether the login user is shown or sorted by. Finding the users may cost extra cloud requests.
func (l layout) NeedsUsers() bool {
	isDefaultTable := len(l.Columns) == 0 && !l.NamesOnly
	return isDefaultTable || slices.Contains(l.namedColumns(), "user")
}

// MissingTagWarnings returns a warning for each tag among the columns that no host has.
func (l layout) MissingTagWarnings(hosts []*roster.Host) (warnings []string) {
	if len(hosts) == 0 {
		return nil
	}
	for _, name := range l.namedColumns() {
		key, isTag := strings.CutPrefix(name, "tag.")
		hasTag := func(h *roster.Host) bool { return h.Fact(name) != nil }
		if !isTag || slices.ContainsFunc(hosts, hasTag) {
			continue
		}
		warning := "none of these hosts has " + name
		if near, distance := spelling.Nearest(key, tagKeys(hosts)); near != "" && distance <= 2 {
			warning += fmt.Sprintf("; did you mean %q?", "tag."+near)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

func tagKeys(hosts []*roster.Host) (keys []string) {
	for _, h := range hosts {
		if h.Instance != nil {
			keys = slices.AppendSeq(keys, maps.Keys(h.Instance.Tags))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Order sorts hosts in place. Hosts that lack a value come last in either direction.
func (l layout) Order(hosts []*roster.Host) {
	for _, key := range slices.Backward(l.Sort) {
		name, reversed := strings.CutPrefix(key, "-")
		if name == "age" {
			name = "launched"
			reversed = !reversed
		}
		values := make(map[*roster.Host]string, len(hosts))
		for _, h := range hosts {
			values[h] = cell(h, name, time.Time{})
		}
		slices.SortStableFunc(hosts, func(a, b *roster.Host) int {
			switch x, y := values[a], values[b]; {
			case x == "" || y == "":
				return cmp.Compare(y, x)
			case reversed:
				return natural.Compare(y, x)
			default:
				return natural.Compare(x, y)
			}
		})
	}
}

// Print writes the hosts, with their ages as of now.
func (l layout) Print(w io.Writer, hosts []*roster.Host, now time.Time) error {
	if l.NamesOnly {
		var names strings.Builder
		for _, h := range hosts {
			names.WriteString(escape.Line(h.Name) + "\n")
		}
		_, err := io.WriteString(w, names.String())
		return err
	}
	names := defaultColumns
	header := slices.Clone(defaultHeader)
	if len(l.Columns) > 0 {
		names = l.Columns
		header = nil
		for _, name := range names {
			header = append(header, strings.ToUpper(name))
		}
	}
	if l.LeftOut {
		header = append(header, "LEFT OUT")
	}
	rows := table.New(w, header...)
	for _, h := range hosts {
		var row []string
		for _, name := range names {
			row = append(row, cmp.Or(cell(h, name, now), "-")) // an empty cell would shift the fields that awk sees
		}
		rows.Row(append(row, h.Problem)...)
	}
	return rows.Flush()
}

func cell(h *roster.Host, column string, now time.Time) string {
	switch column {
	case "name":
		return h.Name
	case "address":
		return endpoint(h)
	case "user":
		return h.User()
	case "age":
		return age(cell(h, "launched", now), now)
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
