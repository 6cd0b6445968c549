package transfer

import (
	"context"
	"errors"

	"github.com/pkg/sftp"
)

// withHandle calls open, which takes one of the server's file handles, and then use. The handle must be closed
// by use, or at once after it. The second way lets the next open share a round trip with the close.
//
// A server that has run out of handles reports only a generic failure. So if open fails in that way,
// it is retried with a lower limit on open handles.
func (f *Files) withHandle(ctx context.Context, open, use func() error) error {
	for {
		held, limit := f.handles.acquire(1)
		err := ctx.Err()
		if err == nil {
			err = open()
		}
		if err == nil {
			defer f.handles.release(1)
			return use()
		}
		retry := limit > 1 && isGenericFailure(err)
		if retry {
			f.handles.lowerLimit(max(held/2, 1))
		}
		f.handles.release(1)
		if !retry {
			return err
		}
	}
}

// isGenericFailure reports whether err is SSH_FX_FAILURE, the code that SFTP version 3 uses for most errors.
func isGenericFailure(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxFailure
}
