package transfer

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed keep_attributes.sh
var scripts embed.FS

var keepScript = shscript.Load(scripts, "keep_attributes.sh")

// keepAttributes copies what SFTP cannot from the old files to the new, and records what is lost all the same.
func (f *Files) keepAttributes(ctx context.Context, batch []*replacement) error {
	var replaced []*replacement
	var list strings.Builder
	for _, r := range batch {
		switch {
		case r.old == nil:
		case strings.Contains(r.path, "\n"):
			r.losses = []string{"any ACL or extended attributes are lost, because its name holds a newline"}
		default:
			replaced = append(replaced, r)
			fmt.Fprintf(&list, "%s\n%s\n%s\n", r.path, r.temporary, octal(r.mode))
		}
	}
	if len(replaced) == 0 || f.shellless.Load() {
		return nil
	}
	out := capped.Buffer{Limit: 1 << 20}
	// The script is told the count, since a terminal has no end of input.
	err := f.conn.Run(ctx, sshrun.Command{
		Line: shscript.WithArgs(keepScript, strconv.Itoa(len(replaced))), Sh: true, As: f.as, Helper: true, Binary: true, Stdin: strings.NewReader(list.String()), Stdout: &out,
	})
	answers := strings.Split(string(out.Bytes), "\n")
	switch {
	case err == nil:
	case ctx.Err() != nil, f.conn.Dropped():
		return err
	case sshrun.OwnExit(err) != nil:
		return fmt.Errorf("%s: copying its attributes spoiled the new file, so the old one stays", replaced[min(len(answers), len(replaced))-1].path)
	case f.conn.SwitchesUser(f.as), errors.Is(err, sshrun.ErrNoSession):
		f.conn.Note("the replaced files have lost any ACL or extended attributes, because no command could be run: %v", err)
	default:
		f.shellless.Store(true) // an account for SFTP alone is still good for the copy
	}
	for i, answer := range answers[:min(len(answers), len(replaced))] {
		if fields := strings.Fields(answer); len(fields) > 2 {
			verdict := strings.Join(fields[2:], " ")
			replaced[i].losses = lossesOf(fields[:2], verdict)
			replaced[i].aclIsSafe = verdict == "kept" || !strings.Contains(fields[0], "+")
		}
	}
	return nil
}

// octal spells a mode for chmod.
func octal(mode fs.FileMode) string {
	bits := uint32(mode.Perm())
	for flag, bit := range map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", bits)
}

// lossesOf reads the fields of "ls -l", and what became of the attributes.
func lossesOf(ls []string, verdict string) (losses []string) {
	if links, _ := strconv.Atoi(ls[1]); links > 1 {
		losses = append(losses, "it had other names (hard links), and those keep the old content")
	}
	switch {
	case verdict == "kept":
	case verdict != "cannot":
		losses = append(losses, "its ACL or extended attributes may be lost: "+verdict)
	case strings.ContainsAny(ls[0], "+@"):
		losses = append(losses, "its ACL or extended attributes are lost, because that takes GNU cp and /proc on the host")
	}
	return losses
}
