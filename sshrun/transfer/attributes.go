package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/sshrun"
)

// keepScript gives new files the ACL and extended attributes of the old ones, which SFTP cannot see.
// For each it reads three lines: the old path, the new path, and the mode to leave it with. It answers
// with one: the old file's mode and link count as ls shows them, and "kept", "cannot" or cp's complaint.
const keepScript = `cp --attributes-only --version >/dev/null 2>&1 && unsorted=-U || unsorted=; new=/proc/self/fd/3; ` +
	`keep() { [ -f "$2" ] || return 0; ` + // a shell may see other files than SFTP does, as in a chroot
	`listed=$(ls -Lldn $unsorted -- "$1" ${unsorted:+"$2"}); was=${listed%% *}; links=${listed#* }; links=${links#"${links%%[0-9]*}"}; printf '%s ' "$was" "${links%% *}"; ` +
	`[ "$unsorted" ] && [ -r "$2" ] || { printf cannot; return; }; copy "$@" 3<"$2"; }; ` +
	// Whoever can write to the folder could swap the new file for a link to any other. So it is opened once, checked, and used by its descriptor.
	`copy() { case $(readlink $new) in */"${2##*/}") ;; *) printf cannot; return;; esac; ` +
	// cp copies an ACL only along with the old mode, which may be wider than the new. So the mode is copied only if either file has an ACL.
	`what=xattr filled= chmod=; case $listed in *"+ "*) what=mode,xattr chmod=yes;; esac; ` +
	`[ -s $new ] && filled=yes; [ -w $new ] || { chmod u+w $new; chmod=yes; }; ` +
	`case $was in *[.+]) chcon --reference="$1" $new 2>/dev/null;; esac; ` +
	`said=$(cp --attributes-only --preserve=$what -- "$1" $new 2>&1) && printf kept || printf '%s ' $said; ` +
	`{ [ -z "$chmod" ] || chmod "$3" $new; } && { [ -z "$filled" ] || [ -s $new ]; }; }; ` + // before version 8.17, cp emptied the file
	`set -f; n=0; while [ $n -lt $1 ] && IFS= read -r old && IFS= read -r staged && read -r mode; do ` +
	`keep "$old" "$staged" "$mode" </dev/null || exit; echo; n=$((n+1)); done`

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
		Line: fmt.Sprint("set -- ", len(replaced), "; ", keepScript), Sh: true, As: f.as, Helper: true, Binary: true, Stdin: strings.NewReader(list.String()), Stdout: &out,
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
