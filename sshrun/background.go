package sshrun

import (
	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// These wrappers fail a command if it leaves a background process that is about to be killed without anyone noticing.
// They cover the two cases that the client cannot detect. Both checks need Linux's /proc, and pass without it.
var (
	// heldOutputCheckWords are for Dropbear. On other servers roster sees that the output stays open.
	heldOutputCheckWords = backgroundCheck("count_held_output", ErrBackground.Error()+"; start it with >FILE 2>&1")
	// hangUpCheckWords are for a command with a terminal.
	hangUpCheckWords = backgroundCheck("count_hung_up",
		"the command left a background process that ends with the terminal; start it with nohup")
)

// backgroundCheck returns a wrapper that fails with message if the script named counter finds more processes after the
// command than before it.
func backgroundCheck(counter, message string) string {
	return shscript.Words(script(counter, "background")) + " " + shellescape.Quote(message)
}
