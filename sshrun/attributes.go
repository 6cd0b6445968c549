package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// keepScript gives the file $2 the ACL and extended attributes of $1, which SFTP cannot see, and
// leaves it with the mode $3. It prints the mode and link count of $1, and then "kept", "cannot" or cp's complaint.
const keepScript = `[ -f "$2" ] || exit 0; ` + // a shell may see other files than SFTP does, as in a chroot
	`brief() { ls -ldn -- "$1" | { read -r mode links rest; echo "$mode $links"; }; }; old=$(brief "$1"); echo "$old"; ` +
	`cp --attributes-only --version >/dev/null 2>&1 || { echo cannot; exit 0; }; ` +
	// cp copies an ACL only along with the mode, which may be wider than $3. So that is left alone unless there is one.
	`case $old$(brief "$2") in *+*) keep=mode,xattr;; *) keep=xattr;; esac; ` +
	`filled=; [ -s "$2" ] && filled=yes; chmod u+w -- "$2"; chcon --reference="$1" -- "$2" 2>/dev/null; ` +
	`cp --attributes-only --preserve=$keep -- "$1" "$2" 2>&1 && echo kept; ` +
	`chmod "$3" -- "$2" && { [ -z "$filled" ] || [ -s "$2" ]; }` // before version 8.17, cp emptied the file

// keepAttributes copies what SFTP cannot from the old file to the new, and records what is lost all the same.
func (r *replacement) keepAttributes(ctx context.Context) error {
	if r.shellless.Load() {
		return nil
	}
	var out tail
	args := shellescape.QuoteCommand([]string{r.path, r.temporary, octal(r.mode())})
	err := r.conn.Run(ctx, Command{Line: "set -- " + args + "; " + keepScript, Sh: true, As: r.as, ours: true, Stdout: &out})
	switch _, classified := errors.AsType[*Error](err); {
	case classified:
		return err
	case ownExit(err) != nil:
		return fmt.Errorf("%s: copying its attributes spoiled the new file, so the old one stays", r.path)
	case err != nil:
		r.shellless.Store(true)
		return nil //nolint:nilerr // an account for SFTP alone is still good for the copy
	}
	listed, verdict, _ := strings.Cut(out.raw(), "\n")
	r.losses = lossesOf(strings.Fields(listed), strings.TrimSpace(verdict))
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
	if len(ls) < 2 {
		return nil
	}
	if links, _ := strconv.Atoi(ls[1]); links > 1 {
		losses = append(losses, "it had other names (hard links), and those keep the old content")
	}
	switch {
	case verdict == "kept":
	case verdict != "cannot":
		losses = append(losses, "its ACL or extended attributes may be lost: "+verdict)
	case strings.ContainsAny(ls[0], "+@"):
		losses = append(losses, "its ACL or extended attributes are lost, because the host has no GNU cp to copy them")
	}
	return losses
}
