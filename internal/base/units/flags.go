package units

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A DurationFlag is a flag that takes what [Duration] reads.
type DurationFlag time.Duration

// Type implements pflag.Value.
func (d *DurationFlag) Type() string { return "duration" }

func (d *DurationFlag) String() string {
	if *d == 0 {
		return "" // so that help shows no default
	}
	return time.Duration(*d).String()
}

// Set implements pflag.Value.
func (d *DurationFlag) Set(s string) error {
	parsed, err := Duration(s)
	*d = DurationFlag(parsed)
	return err
}

// A Share is a flag that takes N or N%.
type Share struct {
	N              int
	Percent, Given bool
}

// Type implements pflag.Value.
func (s *Share) Type() string { return "N|N%" }

func (s *Share) String() string {
	switch {
	case !s.Given:
		return ""
	case s.Percent:
		return strconv.Itoa(s.N) + "%"
	}
	return strconv.Itoa(s.N)
}

// Set implements pflag.Value.
func (s *Share) Set(value string) error {
	number, percent := strings.CutSuffix(value, "%")
	n, err := strconv.Atoi(number)
	if err != nil || n < 0 || percent && n > 100 {
		return errors.New("write a number of hosts, or a percentage such as 25%")
	}
	*s = Share{n, percent, true}
	return nil
}

// Of returns the share of a number of hosts. A percentage rounds down, which is the safer way for both batches and failures.
func (s *Share) Of(total int) int {
	if s.Percent {
		return total * s.N / 100
	}
	return s.N
}

// Spelling returns the text that gives a flag its value again.
func Spelling(v fmt.Stringer) string {
	if d, ok := v.(*DurationFlag); ok {
		return time.Duration(*d).String()
	}
	return v.String()
}
