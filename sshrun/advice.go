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

// maxAdviceBytes is the most output that a command may have, and still be taken for that advice.
const maxAdviceBytes = 4096
