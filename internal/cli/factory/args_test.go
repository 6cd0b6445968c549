package factory

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestArgs(t *testing.T) {
	const takesCommand, takesNoCommand = "run TARGET -- COMMAND...", "ls TARGET"
	for _, c := range []struct{ use, args, wantErr string }{
		{use: takesNoCommand, args: "web"},
		{use: takesNoCommand, args: "", wantErr: "an argument is missing; usage: ls TARGET"},
		{use: takesNoCommand, args: "a b", wantErr: `from "b" on; if the shell expanded a *`},
		{use: takesNoCommand, args: "a -- b", wantErr: `from "b" on; if the shell expanded a *`},
		{use: takesNoCommand, args: "a b -h"},
		{use: takesCommand, args: "web -- df -h"},
		{use: takesCommand, args: "web -h"},
		{use: takesCommand, args: "-- df", wantErr: "an argument is missing"},
		{use: takesCommand, args: "web df", wantErr: `from "df" on; put -- before the command`},
		{use: takesCommand, args: "web df -h", wantErr: `from "df" on; put -- before the command`},
		{use: takesCommand, args: "a b -- df", wantErr: `from "b" on; if the shell expanded a *`},
	} {
		cmd := &cobra.Command{Use: c.use, Args: Args(1, 1, c.use == takesCommand), Run: func(*cobra.Command, []string) {}}
		GuardHelpFlags(cmd)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetArgs(strings.Fields(c.args))
		checkError(t, c.use+": "+c.args, cmd.Execute(), c.wantErr)
	}
}
