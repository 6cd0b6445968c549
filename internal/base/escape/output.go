package escape

import (
	"regexp"
	"strings"
)

// An Output makes the lines that a command printed safe and readable on a terminal.
//
// A line that was redrawn with carriage returns shows its last state. Colours are kept
// or dropped. Every other control sequence is escaped.
type Output struct {
	// Color keeps the colours. Each line then starts and ends in the terminal's default colours.
	Color bool
	// style holds the colour sequences from earlier lines that have not been reset yet.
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

// Line converts the next line of output. Neither the argument nor the result ends with a newline.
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
		if o.Color {
			sequence := line[at[2]:at[3]]
			b.WriteString(sequence)
			o.updateStyle(sequence)
			styled = o.style != ""
		}
	}
	b.WriteString(escape(line[start:], "\t"))
	if styled {
		b.WriteString(resetColor)
	}
	return b.String()
}

// lastState splits a line at its carriage returns and returns the last part that has any text.
// For the progress display "10%\r50%\r100%" it returns "100%". Colours set by earlier parts stay in effect.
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
			o.updateStyle(m[1])
		}
		last = part
	}
	return last
}

// updateStyle records a colour sequence, so that the next line can start in the same colours.
func (o *Output) updateStyle(sequence string) {
	const maxStyleLength = 200
	switch {
	case !o.Color:
	case strings.Trim(sequence[2:], "0;") == "m": // a reset, such as ESC[0m or ESC[m
		o.style = ""
	case len(o.style) > maxStyleLength:
		o.style = sequence
	default:
		o.style += sequence
	}
}

// Lines passes every line of text through an [Output], and returns the lines without their newlines.
func Lines(text string, color bool) (lines []string) {
	o := Output{Color: color}
	for line := range strings.Lines(text) {
		lines = append(lines, o.Line(strings.TrimSuffix(line, "\n")))
	}
	return lines
}
