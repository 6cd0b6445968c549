// Package natural sorts names as people do, with web-2 before web-10.
package natural

import (
	"cmp"
	"strings"
)

// Compare orders names, comparing the numbers in them by value. It is a
// total order for numbers of any length, such as instance ids, so that
// output never depends on the order of input.
func Compare(a, b string) int {
	for x, y := a, b; ; {
		if x == "" || y == "" {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
		}
		m, n := digits(x), digits(y)
		order := cmp.Compare(x[0], y[0])
		if m > 0 && n > 0 {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), strings.Compare(p, q))
		} else {
			m, n = 1, 1
		}
		if order != 0 {
			return order
		}
		x, y = x[m:], y[n:]
	}
}

func digits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
