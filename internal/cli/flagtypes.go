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
type duration struct{ time.Duration }

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if d.Duration == 0 {
		return ""
	}
	return d.Duration.String()
}

func (d *duration) Set(s string) (err error) {
	d.Duration, err = units.Duration(s)
	return err
}

// A share is a flag that takes N or N%.
type share struct {
	n            int
	percent, set bool
}

func (s *share) Type() string { return "N|N%" }

func (s *share) String() string {
	if !s.set {
		return ""
	}
	return strconv.Itoa(s.n) + map[bool]string{true: "%"}[s.percent]
}

func (s *share) Set(value string) (err error) {
	number, percent := strings.CutSuffix(value, "%")
	if s.n, err = strconv.Atoi(number); err != nil || s.n < 0 || percent && s.n > 100 {
		return errors.New("write a number of hosts, or a percentage such as 25%")
	}
	s.percent, s.set = percent, true
	return nil
}

// of rounds down, to the careful side.
func (s *share) of(total int) int {
	if s.percent {
		return total * s.n / 100
	}
	return s.n
}

// A size is a flag for a number of bytes.
type size struct{ bytes int }

func (s *size) Type() string { return "size" }

func (s *size) String() string { return humanize.IBytes(uint64(s.bytes)) }

func (s *size) Set(value string) error {
	n, err := humanize.ParseBytes(value)
	if err != nil || n == 0 || n > 1<<30 {
		return errors.New("write a size from 1 to 1GiB, such as 4096, 64KiB or 10MiB")
	}
	s.bytes = int(n)
	return nil
}
