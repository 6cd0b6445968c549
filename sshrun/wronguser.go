package sshrun

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	loginAdvicePrefix = "Please log"
	// maxLoginAdviceBytes is the longest output that is searched for login advice. Longer output is the command's own.
	maxLoginAdviceBytes = 4096
)

// loginAdvice matches what cloud images print, from a forced command, for a user that they have disabled: `Please login
// as the user "ubuntu" rather than the user "root".`
var loginAdvice = regexp.MustCompile(`(?:^|\n)(` + loginAdvicePrefix +
	` ?in as (?:the )?(?:user )?\S+(?: user)?(?: rather than [^\n]{1,80})?)\s*$`)

// wrongUser returns an error if a command's output ends with the advice to log in as another user.
func wrongUserError(output string) error {
	if !strings.Contains(output, loginAdvicePrefix) {
		return nil
	}
	if m := loginAdvice.FindStringSubmatch(output); m != nil {
		return fmt.Errorf("%w: %s", ErrWrongUser, strings.TrimSpace(m[1]))
	}
	return nil
}
