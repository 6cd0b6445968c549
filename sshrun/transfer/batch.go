package transfer

import (
	"context"
	"slices"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/sshrun"
)

// Files are replaced in batches, so that a batch takes as many round trips as one file. prepare stages all its files
// at once. An upload then commits them at once too, whereas edits are committed in order, by a script.
// Staging and committing use separate calls to withClient, because no command may run during one.

// A replacementError says which replacement of a batch has failed.
type replacementError struct {
	error
	culprit *replacement
}

func (e replacementError) Unwrap() error { return e.error }

// blame attributes err to r. It returns nil if err is nil.
func (r *replacement) blame(err error) error {
	if err == nil {
		return nil
	}
	return replacementError{err, r}
}

// prepare stages a batch, and gives each new file the attributes of the file that it will replace.
// The caller must call discard afterwards, whatever the result.
func (f *Files) prepare(ctx context.Context, batch []*replacement) error {
	if slices.ContainsFunc(batch, f.needsAttributes) {
		f.conn.KeepSpareSession()
	}
	err := f.withClient(ctx, func(client *sftp.Client) error {
		weight := func(r *replacement) int { return fileWeight(r.size) }
		stage := func(ctx context.Context, r *replacement) error { return r.blame(r.stage(ctx, client)) }
		return forEachWeighted(ctx, batch, weight, stage)
	})
	if err != nil {
		return err
	}
	if err := f.keepAttributes(ctx, batch); err != nil {
		return err
	}
	for _, r := range batch {
		if err := r.checkGroupGainsNothing(); err != nil {
			return r.blame(err)
		}
	}
	return nil
}

// replace prepares a batch, calls beforeCommit if it is set, and then commits the files in any order.
func (f *Files) replace(ctx context.Context, batch []*replacement, beforeCommit func() error) error {
	defer f.discard(ctx, batch)
	err := f.prepare(ctx, batch)
	if err == nil && beforeCommit != nil {
		err = beforeCommit()
	}
	if err != nil {
		return err
	}
	return f.withClient(ctx, func(client *sftp.Client) error {
		return forEach(ctx, batch, func(r *replacement) error { return r.commit(client) })
	})
}

// discard removes the temporary files that were not committed.
func (f *Files) discard(ctx context.Context, batch []*replacement) {
	staged := slices.DeleteFunc(slices.Clone(batch), func(r *replacement) bool { return r.tempPath == "" })
	if len(staged) == 0 {
		return
	}
	f.cleanUp(ctx, func(ctx context.Context, client *sftp.Client) error {
		return forEach(ctx, staged, func(r *replacement) error {
			r.discard(client)
			return nil
		})
	})
}

// cleanUp makes SFTP calls after a failure, even if ctx has been canceled. It ignores their errors.
func (f *Files) cleanUp(ctx context.Context, calls func(context.Context, *sftp.Client) error) {
	if f.conn.Dropped() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sshrun.CleanupGrace)
	defer cancel()
	_ = f.withClient(ctx, func(client *sftp.Client) error { return calls(ctx, client) })
}
