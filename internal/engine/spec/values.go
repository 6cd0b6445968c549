package spec

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
)

// A Value is a field that can be set from text. It can serve as a command-line flag.
type Value interface {
	Set(text string) error
	// String returns the value in the form that Set accepts, or "" if it is unset.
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

// Value returns the parsed duration, or zero if d is unset.
func (d Duration) Value() time.Duration {
	parsed, _ := units.Duration(string(d)) // Set has checked it
	return parsed
}

// A Deadline is a duration such as "2h", or a time of day such as "05:00". "" is unset.
type Deadline string

const timeOfDay = "15:04"

// Set implements Value.
func (d *Deadline) Set(text string) error {
	*d = Deadline(text)
	if _, err := time.Parse(timeOfDay, text); err == nil {
		return nil
	}
	// A bare "5" may mean five o'clock as well as five seconds.
	if _, err := units.Duration(text); err != nil || strings.Trim(text, "0123456789.") == "" {
		return errors.New("write a duration such as 2h, or a time of day such as 05:00")
	}
	return nil
}

func (d *Deadline) String() string { return string(*d) }

// Type implements Value.
func (*Deadline) Type() string { return "time" }

// After returns the deadline of a run that begins at start, or the zero time if d is unset.
// A time of day is the next one in the zone of start.
func (d Deadline) After(start time.Time) time.Time {
	if d == "" {
		return time.Time{}
	}
	clock, err := time.Parse(timeOfDay, string(d))
	if err != nil {
		return start.Add(Duration(d).Value())
	}
	onDay := func(offset int) time.Time {
		return time.Date(start.Year(), start.Month(), start.Day()+offset, clock.Hour(), clock.Minute(), 0, 0,
			start.Location())
	}
	if today := onDay(0); today.After(start) {
		return today
	}
	return onDay(1)
}

// stringValue implements Value for a string field.
type stringValue string

func (s *stringValue) String() string { return string(*s) }
func (*stringValue) Type() string     { return "string" }

func (s *stringValue) Set(value string) error {
	*s = stringValue(value)
	return nil
}

// intValue implements Value for an int field.
type intValue int

func (*intValue) Type() string { return "int" }

func (v *intValue) String() string {
	if *v == 0 {
		return ""
	}
	return strconv.Itoa(int(*v))
}

func (v *intValue) Set(value string) error {
	n, err := strconv.ParseInt(value, 0, 0)
	if err != nil {
		return errors.New("write a whole number")
	}
	*v = intValue(n)
	return nil
}

// boolValue implements Value for a bool field.
type boolValue bool

func (*boolValue) Type() string { return "bool" }

func (v *boolValue) String() string {
	if *v {
		return "true"
	}
	return ""
}

func (v *boolValue) Set(value string) error {
	on, err := strconv.ParseBool(value)
	*v = boolValue(on)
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
