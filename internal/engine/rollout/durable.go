package rollout

import (
	"context"
	"errors"

	"github.com/cloudroster/roster/sshrun"
)

// A Durable is work that keeps running if its connection drops, like [sshrun.Durable].
// The name that its methods take is unique to one attempt at the work.
type Durable interface {
	Prepare(ctx context.Context, name string) (folder string, err error)
	Await(ctx context.Context, name, folder string) error
	Remove(ctx context.Context, name, folder string) error
}

// RunDurably starts durable work, or resumes it from the point that the journal entry has reached.
func (r *HostRun) RunDurably(ctx context.Context, d Durable) error {
	if r.Exit != nil { // the work has already finished
		r.removeFolder(ctx, d)
		return exitError(*r.Exit)
	}
	if previous := r.previousAttempt; previous != nil && previous.Folder != "" {
		// A failure needs no report, because the result of the previous attempt already names the leftover folder.
		_ = d.Remove(ctx, r.attemptName(previous.Attempt), previous.Folder)
	}
	if r.Folder == "" {
		folder, err := d.Prepare(ctx, r.Name())
		if err != nil {
			r.Paused = sshrun.ResultOf(err).Status == sshrun.Lost
			return err
		}
		r.Folder = folder
		if err := r.recordAndSync(); err != nil {
			return err
		}
	}
	err := d.Await(ctx, r.Name(), r.Folder)
	if errors.Is(err, sshrun.ErrStillRunning) {
		r.Paused = true
		return err
	}
	if code, exited := exitStatus(err); exited {
		r.Exit = &code
		if r.recordAndSync() != nil {
			return err // keep the folder, which holds the only record of the exit status
		}
	}
	r.removeFolder(ctx, d)
	return err
}

// removeFolder removes the work's folder from the host. If that fails, the folder stays in the entry.
func (r *HostRun) removeFolder(ctx context.Context, d Durable) {
	if r.Folder == "" {
		return
	}
	if err := d.Remove(ctx, r.Name(), r.Folder); err == nil {
		r.Folder = ""
	}
}

func exitError(code int) error {
	if code == 0 {
		return nil
	}
	return &sshrun.ExitError{Code: code}
}
