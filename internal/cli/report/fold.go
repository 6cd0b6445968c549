package report

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/sshrun"
)

// folds holds each distinct outcome once, with the names of the hosts that had it.
type folds map[outcome][]string

// An outcome is a host's status and output. Hosts with equal outcomes are shown together.
type outcome struct {
	status         sshrun.Status
	label          string
	stdout, stderr string
	// checksum is set only if the output was truncated.
	// It covers all the output, so that hosts whose output differs after the cut are not shown together.
	checksum string
}

func (f folds) add(name string, r sshrun.Result, out *hostOutput) {
	if r.Status == sshrun.Unreachable || r.Status == sshrun.Skipped {
		return // they have no output, and the summary names them
	}
	key := outcome{
		status:   r.Status,
		label:    label(r),
		stdout:   string(out.stdout.buffer.Bytes),
		stderr:   string(out.stderr.buffer.Bytes),
		checksum: out.stdout.buffer.Checksum() + out.stderr.buffer.Checksum(),
	}
	f[key] = append(f[key], name)
}

// render puts the commonest outcome first. With diff, the others are shown as changes to it.
func (f folds) render(color, diff bool) []byte {
	for _, names := range f {
		slices.SortFunc(names, natural.Compare)
	}
	outcomes := slices.SortedFunc(maps.Keys(f), func(a, b outcome) int {
		return cmp.Or(cmp.Compare(len(f[b]), len(f[a])), natural.Compare(f[a][0], f[b][0]))
	})
	var b bytes.Buffer
	for i, o := range outcomes {
		names := f[o]
		details := english.Plural(len(names), "host", "") + ", " + paint(color, statusColor(o.status), o.label)
		if o.checksum != "" {
			details += ", truncated"
		}
		if i > 0 {
			b.WriteByte('\n')
		}
		fmt.Fprintf(&b, "== %s [%s]\n", paint(color, bold, escape.Line(target.Fold(names))), details)
		if !diff || i == 0 {
			b.WriteString(o.body(color))
		} else {
			writeDiff(&b, outcomes[0].body(false), o.body(false), color)
		}
	}
	return b.Bytes()
}

func (o outcome) body(color bool) string {
	var b strings.Builder
	for _, line := range escape.Lines(o.stdout, color) {
		b.WriteString(line + "\n")
	}
	for _, line := range escape.Lines(o.stderr, color) {
		b.WriteString("stderr: " + line + "\n")
	}
	return b.String()
}

// diffColors gives the color of a line in a diff, by its first character.
var diffColors = map[byte]string{'+': green, '-': red, '@': faint}

func writeDiff(b *bytes.Buffer, majority, other string, color bool) {
	lines := slices.Collect(strings.Lines(udiff.Unified("", "", majority, other)))
	if len(lines) == 0 {
		b.WriteString("(the same text)\n")
		return
	}
	for _, line := range lines[2:] { // skip the "---" and "+++" lines, which would name files
		if lineColor, ok := diffColors[line[0]]; ok {
			line = paint(color, lineColor, strings.TrimSuffix(line, "\n")) + "\n"
		}
		b.WriteString(line)
	}
}
