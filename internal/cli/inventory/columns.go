package inventory

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/cli/columns"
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
	// CSV prints CSV in place of a table. NoHeaders leaves out the first row of either.
	CSV, NoHeaders bool
}

var (
	defaultColumns = []string{"name", "address", "user", "provider", "zone", "instance_id", "profile"}
	defaultHeader  = []string{"NAME", "ADDRESS", "USER", "PROVIDER", "ZONE", "INSTANCE", "PROFILES"}
	// optionalHeaders are left out of the default table, in this order, until it fits the terminal.
	optionalHeaders = []string{"PROFILES", "INSTANCE", "PROVIDER", "ZONE", "USER"}
)

// namedColumns returns the columns that --columns and --sort name.
func (l layout) namedColumns() []string {
	names := slices.Clone(l.Columns)
	for _, key := range l.Sort {
		names = append(names, strings.TrimPrefix(key, "-"))
	}
	return names
}

// needsUsers reports whether the login user is shown or sorted by. Finding the users may cost extra cloud requests.
func (l layout) needsUsers() bool {
	isDefaultTable := len(l.Columns) == 0 && !l.NamesOnly
	return isDefaultTable || slices.Contains(l.namedColumns(), "user")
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
			values[h] = columns.Cell(h, name, time.Time{})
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
	var rows [][]string
	if !l.NoHeaders {
		rows = append(rows, l.header())
	}
	for _, h := range hosts {
		rows = append(rows, l.row(h, now))
	}
	if l.CSV {
		return table.WriteCSV(w, rows)
	}
	out := table.New(w)
	if len(l.Columns) == 0 && !l.NoHeaders {
		out.Optional = optionalHeaders
		if !slices.ContainsFunc(hosts, func(h *roster.Host) bool { return h.Problem != "" }) {
			out.Optional = append(slices.Clip(optionalHeaders), "LEFT OUT")
		}
	}
	for _, row := range rows {
		out.Row(row...)
	}
	return out.Flush()
}

func (l layout) shownColumns() []string {
	if len(l.Columns) == 0 {
		return defaultColumns
	}
	return l.Columns
}

// header returns the first row. In CSV it has the columns' own names, as --columns takes them.
func (l layout) header() []string {
	header := slices.Clone(l.shownColumns())
	if l.LeftOut {
		header = append(header, "left_out")
	}
	if l.CSV {
		return header
	}
	for i, name := range header {
		header[i] = strings.ToUpper(name)
	}
	if len(l.Columns) == 0 {
		copy(header, defaultHeader)
	}
	if l.LeftOut {
		header[len(header)-1] = "LEFT OUT"
	}
	return header
}

func (l layout) row(h *roster.Host, now time.Time) (row []string) {
	for _, name := range l.shownColumns() {
		cell := columns.Cell(h, name, now)
		if cell == "" && !l.CSV { // an empty cell would shift the fields that awk sees
			cell = "-"
		}
		row = append(row, cell)
	}
	if l.LeftOut {
		row = append(row, h.Problem)
	}
	return row
}
