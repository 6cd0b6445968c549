package spec

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
)

// A Value is a field that is read from text. It can serve as a command-line flag.
type Value interface {
	Set(text string) error
	// String returns the text that sets the value again, or "" if it is unset.
	String() string
	// Type is "bool" for a flag that takes no value.
	Type() string
}

// A Duration is a length of time as the user wrote it, such as "90" or "1h30m". "" is unset.
type Duration string

// Set implements Value.
func (d *Duration) Set(text string) error {
	_, err := units.Duration(text)
	*d = Duration(text)
	return err
}

func (d *Duration) String() string { return string(*d) }

// Type implements Value.
func (*Duration) Type() string { return "duration" }

// Value returns zero if d is unset.
func (d Duration) Value() time.Duration {
	parsed, _ := units.Duration(string(d)) // Set has checked it
	return parsed
}

type text string

func (t *text) String() string { return string(*t) }
func (*text) Type() string     { return "string" }

func (t *text) Set(value string) error {
	*t = text(value)
	return nil
}

type count int

func (*count) Type() string { return "int" }

func (c *count) String() string {
	if *c == 0 {
		return ""
	}
	return strconv.Itoa(int(*c))
}

func (c *count) Set(value string) error {
	n, err := strconv.ParseInt(value, 0, 0)
	if err != nil {
		return errors.New("write a whole number")
	}
	*c = count(n)
	return nil
}

type toggle bool

func (*toggle) Type() string { return "bool" }

func (t *toggle) String() string {
	if *t {
		return "true"
	}
	return ""
}

func (t *toggle) Set(value string) error {
	on, err := strconv.ParseBool(value)
	*t = toggle(on)
	return err
}

// Statuses are exit statuses. As text they are separated by commas.
type Statuses []int

// Set implements Value. It adds to the list.
func (s *Statuses) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		status, err := strconv.ParseUint(strings.TrimSpace(word), 10, 8)
		if err != nil {
			return errors.New("write exit statuses from 0 to 255, as in 2,100")
		}
		*s = append(*s, int(status))
	}
	return nil
}

func (s *Statuses) String() string {
	words := make([]string, len(*s))
	for i, status := range *s {
		words[i] = strconv.Itoa(status)
	}
	return strings.Join(words, ",")
}

// Type implements Value.
func (*Statuses) Type() string { return "LIST" }
