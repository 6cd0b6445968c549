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
	maxBytes = 8 << 20 // of text, braces expanded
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

// expandAll expands braces as bash does, and refuses before it builds too much.
func expandAll(words []word, depth int) ([]string, error) {
	var all []string
	size := 0
	for _, w := range words {
		names, err := expand(w, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
		size = size + totalLength(names)
		if err := checkSize(len(all), size); err != nil {
			return nil, err
		}
	}
	return all, nil
}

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
	if err := checkSize(count, count*len(head)+totalLength(middles)*len(tails)+totalLength(tails)*len(middles)); err != nil {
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

var rangeForm = regexp.MustCompile(`^(?:(\d{1,18})\.\.(\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,18}))?$`)

func alternatives(inside word, depth int) ([]string, error) {
	if parts := splitCommas(inside); len(parts) > 1 {
		return expandAll(parts, depth)
	}
	m := rangeForm.FindStringSubmatch(inside.String())
	if m == nil {
		return nil, fmt.Errorf("{%.40s} is neither a list nor a range; write {a,b} or {1..5}, or quote it", inside.String())
	}
	// The pattern has checked the digits.
	from, _ := strconv.Atoi(m[1])
	to, _ := strconv.Atoi(m[2])
	step, _ := strconv.Atoi(m[5])
	width := 0
	if padded(m[1]) || padded(m[2]) {
		width = max(len(m[1]), len(m[2]))
	}
	spell := func(n int) string { return fmt.Sprintf("%0*d", width, n) }
	if m[3] != "" {
		from = int(m[3][0])
		to = int(m[4][0])
		spell = func(n int) string { return string(rune(n)) }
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
		items[i] = spell(from + i*step)
	}
	return items, nil
}

func padded(number string) bool { return len(number) > 1 && strings.HasPrefix(number, "0") }
