package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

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
