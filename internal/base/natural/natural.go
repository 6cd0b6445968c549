// Package natural sorts names as people do, with web-2 before web-10.
package natural

import (
	"cmp"
	"strings"
)

// Compare orders names, comparing the numbers in them by value. It is a total order even for numbers of any length,
// such as instance ids, so that the order of output never depends on the order of input.
func Compare(a, b string) int {
	restA, restB := a, b
	for restA != "" && restB != "" {
		digitsA := countLeadingDigits(restA)
		digitsB := countLeadingDigits(restB)
		if digitsA > 0 && digitsB > 0 {
			if order := compareNumbers(restA[:digitsA], restB[:digitsB]); order != 0 {
				return order
			}
			restA = restA[digitsA:]
			restB = restB[digitsB:]
			continue
		}
		if order := cmp.Compare(restA[0], restB[0]); order != 0 {
			return order
		}
		restA = restA[1:]
		restB = restB[1:]
	}
	// The name that ended first sorts first. Plain string order breaks a tie such as "web-02" and "web-2".
	return cmp.Or(cmp.Compare(len(restA), len(restB)), strings.Compare(a, b))
}

// compareNumbers compares two strings of digits by value. They may be too long for any integer type.
func compareNumbers(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func countLeadingDigits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
