package target

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Limits on one target.
const (
	maxNames = 100_000
	maxGlobs = 1000 // unlike names, each glob is tried on every host
	maxDepth = 100
	maxBytes = 8 << 20 // the total length, after braces are expanded
)

var (
	errTooMany = errors.New("it is past the limit of 100,000 names")
	errTooDeep = errors.New("it is past the limit of 100 levels")
	errTooLong = errors.New("it is past the limit of 8 MiB, braces expanded")
)

// splitCommas cuts w at the commas outside braces and quotes.
func splitCommas(w word) []word {
	var parts []word
	depth := 0
	start := 0
	for i, c := range w {
		switch c {
		case char{rune: '{'}:
			depth++
		case char{rune: '}'}:
			depth--
		case char{rune: ','}:
			if depth == 0 {
				parts = append(parts, w[start:i])
				start = i + 1
			}
		}
	}
	return append(parts, w[start:])
}

// expandAll expands the braces in each word and concatenates the results.
func expandAll(words []word, depth int) ([]string, error) {
	var all []string
	size := 0
	for _, w := range words {
		names, err := expand(w, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
		size += totalLength(names)
		if err := checkSize(len(all), size); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// expand expands braces as bash does: "web-{1..2}{a,b}" gives four names. It checks the limits before it builds the
// result, so a short word such as "{1..999}{1..999}{1..999}" cannot exhaust memory.
func expand(w word, depth int) ([]string, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	open := w.index('{')
	if open < 0 {
		if w.index('}') >= 0 {
			return nil, errors.New("a } has no {")
		}
		return []string{w.String()}, nil
	}
	end := closingBrace(w, open)
	if end < 0 {
		return nil, errors.New("a { is not closed")
	}
	middles, err := alternatives(w[open+1:end], depth+1)
	if err != nil {
		return nil, err
	}
	tails, err := expand(w[end+1:], depth+1)
	if err != nil {
		return nil, err
	}
	head := w[:open].String()
	count := len(middles) * len(tails)
	size := count*len(head) + totalLength(middles)*len(tails) + totalLength(tails)*len(middles)
	if err := checkSize(count, size); err != nil {
		return nil, err
	}
	names := make([]string, 0, count)
	for _, middle := range middles {
		for _, tail := range tails {
			names = append(names, head+middle+tail)
		}
	}
	return names, nil
}

func checkSize(names, bytes int) error {
	switch {
	case names > maxNames:
		return errTooMany
	case bytes > maxBytes:
		return errTooLong
	}
	return nil
}

func totalLength(names []string) (n int) {
	for _, name := range names {
		n += len(name)
	}
	return n
}

// closingBrace returns the index of the brace that closes the one at w[open], or -1.
func closingBrace(w word, open int) int {
	depth := 0
	for i := open; i < len(w); i++ {
		switch w[i] {
		case char{rune: '{'}:
			depth++
		case char{rune: '}'}:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// rangeForm matches "1..9" or "a..z", with an optional step as in "1..9..2". It captures the two numbers, the two
// letters and the step.
var rangeForm = regexp.MustCompile(`^(?:(\d{1,18})\.\.(\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,18}))?$`)

// alternatives expands the text between a pair of braces, which is either a list or a range.
func alternatives(inside word, depth int) ([]string, error) {
	if parts := splitCommas(inside); len(parts) > 1 {
		return expandAll(parts, depth)
	}
	return expandRange(inside.String())
}

func expandRange(text string) ([]string, error) {
	m := rangeForm.FindStringSubmatch(text)
	if m == nil {
		return nil, fmt.Errorf("{%.40s} is neither a list nor a range; write {a,b} or {1..5}, or quote it", text)
	}
	firstNumber, lastNumber := m[1], m[2]
	firstLetter, lastLetter := m[3], m[4]

	// rangeForm has checked the digits, so Atoi fails only for a part that is absent. It then returns 0.
	from, _ := strconv.Atoi(firstNumber)
	to, _ := strconv.Atoi(lastNumber)
	step, _ := strconv.Atoi(m[5])
	width := 0
	if isZeroPadded(firstNumber) || isZeroPadded(lastNumber) {
		width = max(len(firstNumber), len(lastNumber))
	}
	format := func(n int) string { return fmt.Sprintf("%0*d", width, n) }
	if firstLetter != "" {
		from = int(firstLetter[0])
		to = int(lastLetter[0])
		format = func(n int) string { return string(rune(n)) }
	}
	step = max(step, 1)
	if to < from {
		step = -step
	}
	count := (to-from)/step + 1
	if count > maxNames {
		return nil, errTooMany
	}
	items := make([]string, count)
	for i := range items {
		items[i] = format(from + i*step)
	}
	return items, nil
}

func isZeroPadded(number string) bool { return len(number) > 1 && strings.HasPrefix(number, "0") }
