package units

import (
	"errors"
	"strconv"
	"strings"
)

// A Share is the value of a flag that takes a number of hosts (N) or a percentage of them (N%).
type Share struct {
	N       int
	Percent bool
	// Given distinguishes a flag that was set to 0 from one that was not set.
	Given bool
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
	*s = Share{N: n, Percent: percent, Given: true}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (s Share) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Share) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// Of returns how many hosts the share is, out of total.
// A percentage rounds down, which is the safer direction for both batch sizes and failure limits.
func (s *Share) Of(total int) int {
	if s.Percent {
		return total * s.N / 100
	}
	return s.N
}
