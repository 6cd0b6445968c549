package sshrun

import (
	"fmt"
	"regexp"
	"strings"
)

const adviceStart = "Please log"

// loginAdvice is what cloud images print, from a forced command, for a user that they have disabled.
var loginAdvice = regexp.MustCompile(`(?:^|\n)(` + adviceStart + ` ?in as (?:the )?(?:user )?\S+(?: user)?(?: rather than [^\n]{1,80})?)\s*$`)

// wrongUser returns an error if a command's output ends with the advice to log in as another user.
func wrongUser(output string) error {
	if !strings.Contains(output, adviceStart) {
		return nil
	}
	if m := loginAdvice.FindStringSubmatch(output); m != nil {
		return fmt.Errorf("%w: %s", ErrWrongUser, strings.TrimSpace(m[1]))
	}
	return nil
}

// A shortOutput keeps a command's output for as long as it is short enough to be that advice.
type shortOutput struct {
	text []byte
	long bool
}

func (s *shortOutput) add(b []byte) {
	s.long = s.long || len(s.text)+len(b) > 4096
	if s.long {
		s.text = nil
	} else {
		s.text = append(s.text, b...)
	}
}
