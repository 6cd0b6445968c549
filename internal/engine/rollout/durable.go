package rollout

import (
	"context"
	"errors"

	"github.com/cloudroster/roster/sshrun"
)

// A Durable is work that outlives its connection, as [sshrun.Durable] is. Name is unique to one start of it.
type Durable interface {
	Prepare(ctx context.Context, name string) (folder string, err error)
	Await(ctx context.Context, name, folder string) error
	Remove(ctx context.Context, name, folder string) error
}

// Durably starts durable work, or picks it up from whichever point the entry shows.
func (t *HostRun) Durably(ctx context.Context, d Durable) error {
	if t.Exit != nil { // only the removal may be left to do
		return t.removeFolder(ctx, d, exitError(*t.Exit))
	}
	if e := t.earlier; e != nil && e.Folder != "" {
		_ = d.Remove(ctx, t.nameOf(e.Attempt), e.Folder) // if this fails, the earlier attempt's result has named the folder already
	}
	if t.Folder == "" {
		folder, err := d.Prepare(ctx, t.Name())
		if err != nil {
			t.Paused = sshrun.ResultOf(err).Status == sshrun.Lost
			return err
		}
		t.Folder = folder
		if err := t.save(); err != nil {
			return err
		}
	}
	err := d.Await(ctx, t.Name(), t.Folder)
	if errors.Is(err, sshrun.ErrStillRunning) {
		t.Paused = true
		return err
	}
	if code, exited := exitOf(err); exited {
		t.Exit = &code
		if t.save() != nil {
			return err
		}
	}
	return t.removeFolder(ctx, d, err)
}

// removeFolder returns outcome, whether or not the folder could be removed.
func (t *HostRun) removeFolder(ctx context.Context, d Durable, outcome error) error {
	if t.Folder != "" && d.Remove(ctx, t.Name(), t.Folder) == nil {
		t.Folder = ""
	}
	return outcome
}

func exitError(code int) error {
	if code == 0 {
		return nil
	}
	return &sshrun.ExitError{Code: code}
}
