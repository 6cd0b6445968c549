package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cloudroster/roster/internal/units"
)

// A duration is a flag in which a bare number is seconds.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(s string) error {
	parsed, err := units.Duration(s)
	*d = duration(parsed)
	return err
}

// A share is a flag that takes N or N%.
type share struct {
	n            int
	percent, set bool
}

func (s *share) Type() string { return "N|N%" }

func (s *share) String() string {
	switch {
	case !s.set:
		return ""
	case s.percent:
		return strconv.Itoa(s.n) + "%"
	}
	return strconv.Itoa(s.n)
}

func (s *share) Set(value string) error {
	number, percent := strings.CutSuffix(value, "%")
	n, err := strconv.Atoi(number)
	if err != nil || n < 0 || percent && n > 100 {
		return errors.New("write a number of hosts, or a percentage such as 25%")
	}
	*s = share{n, percent, true}
	return nil
}

// of returns the share of a number of hosts. A percentage rounds down, which is the safer way for both batches and failures.
func (s *share) of(total int) int {
	if s.percent {
		return total * s.n / 100
	}
	return s.n
}

// A size is a flag for a number of bytes.
type size int

func (s *size) Type() string { return "size" }

func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Set(value string) error {
	n, err := humanize.ParseBytes(value)
	if err != nil || n == 0 || n > 1<<30 {
		return errors.New("write a size from 1 to 1GiB, such as 4096, 64KiB or 10MiB")
	}
	*s = size(n)
	return nil
}

// statuses is a list of exit statuses, separated by commas. The flag may be repeated.
type statuses []int

func (s *statuses) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		status, err := strconv.ParseUint(strings.TrimSpace(word), 10, 8)
		if err != nil {
			return errors.New("write exit statuses from 0 to 255, as in 2,100")
		}
		*s = append(*s, int(status))
	}
	return nil
}

func (s *statuses) String() string {
	words := make([]string, len(*s))
	for i, status := range *s {
		words[i] = strconv.Itoa(status)
	}
	return strings.Join(words, ",")
}

func (*statuses) Type() string { return "LIST" }
