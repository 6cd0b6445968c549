package transfer

import (
	"context"
	"errors"

	"github.com/pkg/sftp"
)

// withHandle runs open, which takes one of the server's file handles, and then use, which gives it back.
// A server that has run out of them reports only "a failure". So that is tried again with fewer at once.
func (f *Files) withHandle(ctx context.Context, open, use func() error) error {
	for {
		held, size := f.handles.take(1)
		err := ctx.Err()
		if err == nil {
			err = open()
		}
		if err == nil {
			defer f.handles.give(1)
			return use()
		}
		retry := size > 1 && isFailure(err)
		if retry {
			f.handles.resize(func(size int) int { return max(min(size, held/2), 1) })
		}
		f.handles.give(1)
		if !retry {
			return err
		}
	}
}

// isFailure reports whether err is the one code that version 3 of the protocol has for most errors.
func isFailure(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxFailure
}
