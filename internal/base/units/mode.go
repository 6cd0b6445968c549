package units

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// FileMode reads an octal file mode, with or without a leading zero.
func FileMode(s string) (*fs.FileMode, error) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(s, "0o"), 8, 12)
	if err != nil {
		return nil, fmt.Errorf("the mode %q is not octal, such as 0644", s)
	}
	mode := fs.FileMode(bits).Perm()
	for bit, flag := range specialBits {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return &mode, nil
}

// specialBits maps the Unix mode bits above the permissions to the flags that Go uses for them.
var specialBits = map[uint64]fs.FileMode{
	0o4000: fs.ModeSetuid,
	0o2000: fs.ModeSetgid,
	0o1000: fs.ModeSticky,
}
