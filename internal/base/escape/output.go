package escape

import (
	"regexp"
	"strings"
)

// An Output turns the lines that a command printed into text for a person.
//
// A line that was redrawn with carriage returns shows its last state. Colours are kept
// or dropped. Every other control sequence is escaped.
type Output struct {
	// Color keeps the colours. Each line then starts and ends in the terminal's default colours.
	Color bool
	// style holds the sequences that are still in force from earlier lines.
	style string
}

var (
	// color matches a sequence that sets colours or emphasis. grep and gcc follow each
	// with "erase to the end of the line".
	color = regexp.MustCompile(`(\x1b\[[0-9;:]{0,60}m)(?:\x1b\[K)?`)
	// erase matches the "erase line" sequences that go with a carriage return.
	erase = regexp.MustCompile(`\x1b\[[02]?K`)
)

const resetColor = "\x1b[0m"

// Line returns one line, which has no newline.
func (o *Output) Line(line string) string {
	if o.style == "" && !strings.ContainsAny(line, "\r\x1b") {
		return escape(line, "\t")
	}
	line = o.lastState(strings.TrimRight(line, "\r"))
	var b strings.Builder
	b.WriteString(o.style)
	styled := o.style != ""
	start := 0
	for _, at := range color.FindAllStringSubmatchIndex(line, -1) {
		b.WriteString(escape(line[start:at[0]], "\t"))
		start = at[1]
		if sequence := line[at[2]:at[3]]; o.Color {
			b.WriteString(sequence)
			o.remember(sequence)
			styled = o.style != ""
		}
	}
	b.WriteString(escape(line[start:], "\t"))
	if styled {
		b.WriteString(resetColor)
	}
	return b.String()
}

// lastState returns the last part between carriage returns that has any text.
func (o *Output) lastState(line string) string {
	if !strings.Contains(line, "\r") {
		return line
	}
	last := ""
	for part := range strings.SplitSeq(erase.ReplaceAllString(line, ""), "\r") {
		if color.ReplaceAllString(part, "") == "" {
			last += part
			continue
		}
		for _, m := range color.FindAllStringSubmatch(last, -1) {
			o.remember(m[1])
		}
		last = part
	}
	return last
}

func (o *Output) remember(sequence string) {
	const longestStyle = 200
	switch {
	case !o.Color:
	case strings.Trim(sequence[2:], "0;") == "m":
		o.style = ""
	case len(o.style) > longestStyle:
		o.style = sequence
	default:
		o.style += sequence
	}
}

// Lines applies an [Output] to all the lines of text. They come without their newlines.
func Lines(text string, color bool) (lines []string) {
	o := Output{Color: color}
	for line := range strings.Lines(text) {
		lines = append(lines, o.Line(strings.TrimSuffix(line, "\n")))
	}
	return lines
}
