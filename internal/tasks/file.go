package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
	"github.com/aymanbagabas/go-udiff"

	"github.com/cloudroster/roster/sshrun"
)

const maxDiffSize = 1 << 20

func (a *applier) file(ctx context.Context, action *Action) (changed bool, err error) {
	if a.files == nil {
		a.files, err = a.conn.Files(ctx, a.session.As)
		if err != nil {
			return false, err
		}
	}
	differences, err := a.compare(ctx, action)
	if err != nil || differences == "" {
		return false, err
	}
	watchers := a.watchersOf(action.Path)
	if a.check {
		a.detail.WriteString(differences)
		a.owed.Steps = append(a.owed.Steps, watchers...) // in memory alone
		return true, nil
	}
	err = a.files.Write(ctx, action.Path, sshrun.Content{
		Reader: bytes.NewReader(action.content), Size: int64(len(action.content)),
		Mode: action.step.mode, NewMode: 0o644, Parents: true,
		Prepare: func(temporary string) error {
			if err := a.prepare(ctx, action.step, temporary); err != nil {
				return err
			}
			// The watching steps are recorded as owed before the file is replaced. If roster is killed
			// in between, a service is reloaded once too often, which is better than not at all.
			return a.owed.add(ctx, watchers)
		},
	})
	if err != nil {
		return true, err
	}
	// And again, in case another apply ran one of those steps between the record and the rename.
	return true, a.owed.add(ctx, watchers)
}

// compare describes how the remote file differs from the plan, or returns "".
func (a *applier) compare(ctx context.Context, action *Action) (string, error) {
	s := action.step
	old, info, err := a.files.Read(ctx, action.Path, int64(max(len(action.content), maxDiffSize))+1)
	if errors.Is(err, fs.ErrNotExist) {
		return "the file does not exist\n" + a.diff(action, nil, 0o644), nil
	}
	if err != nil {
		return "", err
	}
	differences := ""
	if mode := info.Mode() & sshrun.ModeBits; s.mode != nil && mode != *s.mode {
		differences += fmt.Sprintf("the mode is %s, not %s\n", mode, *s.mode)
	}
	for _, test := range [][2]string{{"user", s.owner}, {"group", s.group}} {
		if test[1] == "" {
			continue
		}
		// find takes names and numbers alike, on every system.
		find := shellescape.QuoteCommand([]string{"find", "-H", fromHome(action.Path), "-prune", "-" + test[0], test[1]})
		same, err := a.passes(ctx, sshrun.Command{Line: find + " | grep -q .", Sh: true})
		if err != nil {
			return "", err
		}
		if !same {
			differences += fmt.Sprintf("it does not belong to the %s %s\n", test[0], test[1])
		}
	}
	if !bytes.Equal(old, action.content) {
		differences += a.diff(action, old, info.Mode())
	}
	return differences, nil
}

func (a *applier) diff(action *Action, old []byte, oldMode fs.FileMode) string {
	isText := func(b []byte) bool { return len(b) <= maxDiffSize && utf8.Valid(b) && !bytes.Contains(b, []byte{0}) }
	// A file that others may not read is taken for a secret.
	private := oldMode&0o004 == 0 || action.step.mode != nil && *action.step.mode&0o004 == 0
	if !a.check || private || !isText(old) || !isText(action.content) {
		return "the content differs\n"
	}
	return udiff.Unified(action.Path, action.Path, string(old), string(action.content))
}

func (a *applier) prepare(ctx context.Context, s *step, temporary string) error {
	quoted := shellescape.Quote(temporary)
	var commands []string
	if s.owner != "" {
		commands = append(commands, "chown "+shellescape.Quote(s.owner)+" "+quoted)
	}
	if s.group != "" {
		commands = append(commands, "chgrp "+shellescape.Quote(s.group)+" "+quoted)
	}
	if commands != nil {
		// Changing the owner clears these bits.
		if s.mode != nil && *s.mode&fs.ModeSetuid != 0 {
			commands = append(commands, "chmod u+s "+quoted)
		}
		if s.mode != nil && *s.mode&fs.ModeSetgid != 0 {
			commands = append(commands, "chmod g+s "+quoted)
		}
		if err := a.command(ctx, sshrun.Command{Line: strings.Join(commands, " && "), Sh: true}); err != nil {
			return fmt.Errorf("setting the owner: %w", err)
		}
	}
	if s.validate != "" {
		if err := a.command(ctx, sshrun.Command{Line: strings.ReplaceAll(s.validate, "%s", sshrun.Quote(temporary))}); err != nil {
			return fmt.Errorf("validate did not pass, so the file is untouched: %w", err)
		}
	}
	return nil
}

// fromHome spells a path for a command, which starts in the home folder.
func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "./" + rest
	}
	return path
}
