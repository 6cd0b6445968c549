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

// A layout says what to show of each host, and in which order. The zero value is the usual table, by name.
type layout struct {
	// Columns are facts, or address, user or age.
	Columns []string
	// Sort holds columns too, which need not be shown. A leading '-' reverses one.
	Sort []string
	// NamesOnly prints one name a line, with no header.
	NamesOnly bool
	// LeftOut adds the reason why an instance is no host.
	LeftOut bool
}

var usual = []string{"name", "address", "user", "provider", "zone", "instance_id", "profile"}

// ColumnNames returns every column but the tags.
func ColumnNames() []string { return append(roster.FactNames(), "address", "user", "age") }

func (l layout) named() []string {
	names := slices.Clone(l.Columns)
	for _, key := range l.Sort {
		names = append(names, strings.TrimPrefix(key, "-"))
	}
	return names
}

// Check reports a column that does not exist.
func (l layout) Check() error {
	for _, name := range l.named() {
		if !roster.IsFact(name) && !slices.Contains(ColumnNames(), name) {
			return fmt.Errorf("unknown column %q; did you mean %q?", name, spelling.Fact(name, ColumnNames()))
		}
	}
	return nil
}

// NeedsUsers reports whether the hosts' login users take part. Finding those may cost requests.
func (l layout) NeedsUsers() bool {
	return len(l.Columns) == 0 && !l.NamesOnly || slices.Contains(l.named(), "user")
}

// Doubts describes each tag among the columns that no host has.
func (l layout) Doubts(hosts []*roster.Host) (doubts []string) {
	for _, name := range l.named() {
		key, isTag := strings.CutPrefix(name, "tag.")
		if !isTag || len(hosts) == 0 || slices.ContainsFunc(hosts, func(h *roster.Host) bool { return h.Fact(name) != nil }) {
			continue
		}
		doubt := "none of these hosts has " + name
		if near, distance := spelling.Nearest(key, tagKeys(hosts)); near != "" && distance <= 2 {
			doubt += fmt.Sprintf("; did you mean %q?", "tag."+near)
		}
		doubts = append(doubts, doubt)
	}
	return doubts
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

// Order sorts hosts in place. Those that lack a value come last in either direction.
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
	names := usual
	header := []string{"NAME", "ADDRESS", "USER", "PROVIDER", "ZONE", "INSTANCE", "PROFILES"}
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
			row = append(row, cmp.Or(cell(h, name, now), "-")) // the dash keeps the column in place, for awk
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

// age rounds down, to a value that a target would take.
func age(launched string, now time.Time) string {
	since, err := time.Parse(time.RFC3339, launched)
	switch d := max(now.Sub(since), 0); {
	case err != nil:
		return ""
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}
