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
		m := digits(x)
		n := digits(y)
		order := cmp.Compare(x[0], y[0])
		if m > 0 && n > 0 {
			p := strings.TrimLeft(x[:m], "0")
			q := strings.TrimLeft(y[:n], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), strings.Compare(p, q))
		} else {
			m = 1
			n = 1
		}
		if order != 0 {
			return order
		}
		x = x[m:]
		y = y[n:]
	}
}

func digits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
