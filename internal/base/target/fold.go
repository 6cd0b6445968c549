package target

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/natural"
)

var (
	lastNumber = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)
	plainName  = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._-]*$`)
)

// Fold writes names as a short target that selects them: "db,web-{1..3}".
func Fold(names []string) string {
	names = slices.SortedFunc(slices.Values(names), natural.Compare)
	var parts []string
	for len(names) > 0 {
		part, used := foldRun(names)
		parts = append(parts, part)
		names = names[used:]
	}
	return strings.Join(parts, ",")
}

// foldRun folds the leading names that differ only in their last number.
func foldRun(names []string) (part string, used int) {
	if !plainName.MatchString(names[0]) || slices.Contains([]string{"and", "or", "not"}, names[0]) {
		return Quote(names[0]), 1
	}
	first := lastNumber.FindStringSubmatch(names[0])
	var numbers []string
	for _, name := range names {
		m := lastNumber.FindStringSubmatch(name)
		if first == nil || m == nil || m[1] != first[1] || m[3] != first[3] {
			break
		}
		numbers = append(numbers, m[2])
	}
	if len(numbers) < 2 {
		return names[0], 1
	}
	var items []string
	for rest := numbers; len(rest) > 0; {
		n := consecutive(rest)
		if n < 3 {
			items = append(items, rest[0])
			rest = rest[1:]
			continue
		}
		items = append(items, "{"+rest[0]+".."+rest[n-1]+"}")
		rest = rest[n:]
	}
	middle := items[0]
	if len(items) > 1 {
		middle = "{" + strings.Join(items, ",") + "}"
	}
	return first[1] + middle + first[3], len(numbers)
}

// consecutive counts the leading numbers that one range would spell exactly.
func consecutive(numbers []string) int {
	start, _ := strconv.Atoi(numbers[0])
	width := 0
	if padded(numbers[0]) {
		width = len(numbers[0])
	}
	for i, number := range numbers {
		if number != fmt.Sprintf("%0*d", width, start+i) || width > 0 && len(number) > width {
			return i
		}
	}
	return len(numbers)
}

// Brief is Fold for a message: of a long list that does not fold well, it names only the first few.
func Brief(names []string) string {
	const most = 10
	if folded := Fold(names); len(names) <= most || len(folded) <= 300 {
		return folded
	}
	names = slices.SortedFunc(slices.Values(names), natural.Compare)
	return fmt.Sprintf("%s and %d more", Fold(names[:most]), len(names)-most)
}
