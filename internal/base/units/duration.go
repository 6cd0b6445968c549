// Package units parses durations, host counts or percentages, and file modes, as users write them in flags and files.
package units

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	bareNumber = regexp.MustCompile(`^\d+(\.\d+)?$`)
	wholeDays  = regexp.MustCompile(`^\d{1,4}d$`)
)

// Duration reads Go's durations, whole days ("7d"), and a bare number as seconds.
func Duration(s string) (time.Duration, error) {
	goSyntax := s
	scale := time.Duration(1)
	switch {
	case bareNumber.MatchString(s):
		goSyntax += "s"
	case wholeDays.MatchString(s):
		goSyntax = strings.TrimSuffix(s, "d") + "h"
		scale = 24
	}
	d, err := time.ParseDuration(goSyntax)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write seconds, or a value such as 90s, 5m or 2h", s)
	}
	return d * scale, nil
}
