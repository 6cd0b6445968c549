package tasks

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func (a *applier) file(ctx context.Context, action *Action) (changed bool, err error) {
	differences, err := a.differences(ctx, action)
	if err != nil || differences == "" {
		return false, err
	}
	if a.check {
		a.detail.WriteString(differences)
		return true, a.pending.add(ctx, a.markersFor(action.Path))
	}
	a.ahead.forget()
	// The handlers are marked as pending before the file changes. If roster is killed
	// in between, a service is reloaded once too often, which is better than not at all.
	markPending := func() error {
		isPending := func(m *marker) bool { return a.pending.has(m.handlers[0]) }
		return a.pending.add(ctx, slices.DeleteFunc(a.markersFor(action.Path), isPending))
	}
	change := a.write
	if action.step.absent {
		change = a.remove
	}
	if err := change(ctx, action, markPending); err != nil {
		return true, err
	}
	// They are marked again, in case another apply ran one of them between the mark and the change.
	return true, a.pending.add(ctx, a.markersFor(action.Path))
}

// markersFor returns a new marker for each handler that watches a file.
func (a *applier) markersFor(file string) (markers []*marker) {
	for _, h := range a.handlers {
		if h.step.watches(file) {
			markers = append(markers, h.marker(file))
		}
	}
	return markers
}

// remove calls ready just before the file goes.
func (a *applier) remove(ctx context.Context, action *Action, ready func() error) error {
	if err := ready(); err != nil {
		return err
	}
	return a.files.Remove(ctx, action.Path)
}

// write calls ready just before the new file takes the old one's place.
func (a *applier) write(ctx context.Context, action *Action, ready func() error) error {
	return a.files.Write(ctx, action.Path, transfer.Content{
		Reader: bytes.NewReader(action.content), Size: int64(len(action.content)),
		Mode: action.step.mode, NewMode: action.newMode, Parents: true,
		Prepare: func(temporary string) error {
			if err := a.prepare(ctx, action.step, temporary); err != nil {
				return err
			}
			return ready()
		},
	})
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
