package sshrun

import (
	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// These words fail a command that leaves a background process which is about to die unnoticed. They cover the
// two cases that roster cannot see from its own side. Both checks need Linux's /proc, and pass without it.
var (
	// heldOutputCheckWords are for Dropbear. On other servers roster sees that the output stays open.
	heldOutputCheckWords = backgroundCheck("count_held_output", ErrBackground.Error()+"; start it with >FILE 2>&1")
	// hangUpCheckWords are for a command with a terminal.
	hangUpCheckWords = backgroundCheck("count_hung_up",
		"the command left a background process that ends with the terminal; start it with nohup")
)

func backgroundCheck(counter, message string) string {
	return shscript.Words(script(counter, "background")) + " " + shellescape.Quote(message)
}
