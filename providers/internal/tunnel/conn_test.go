package tunnel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/providers"
)

var (
	errProtocol = errors.New("protocol failed")
	errCleanup  = errors.New("cleanup failed")
)

// hang is a Protocol that runs until it is aborted.
func hang(ctx context.Context, _ io.ReadWriter) error {
	<-ctx.Done()
	return nil
}

// returning makes a Protocol that ends at once with err.
func returning(err error) Protocol {
	return func(context.Context, io.ReadWriter) error { return err }
}

func TestConnDeliversDataAndThenProtocolError(t *testing.T) {
	for _, want := range []error{nil, errProtocol} {
		conn := Start(func(_ context.Context, local io.ReadWriter) error {
			_, _ = io.WriteString(local, "goodbye")
			return want
		}, nil)
		if got, err := io.ReadAll(conn); string(got) != "goodbye" || !errors.Is(err, want) {
			t.Errorf("ReadAll = %q, %v; want goodbye, %v", got, err, want)
		}
		if _, err := conn.Write([]byte("x")); !errors.Is(err, cmp.Or(want, io.ErrClosedPipe)) {
			t.Errorf("Write after the protocol returned %v: got %v", want, err)
		}
	}
}

func TestCloseAbortsProtocolAfterTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := Start(hang, func() error { return errCleanup })
		start := time.Now()
		if err := conn.Close(); !errors.Is(err, errCleanup) {
			t.Errorf("Close = %v, want the cleanup's error", err)
		}
		if waited := time.Since(start); waited != CloseTimeout {
			t.Errorf("Close waited %v, want %v", waited, CloseTimeout)
		}
	})
}

func TestAwaitHandshake(t *testing.T) {
	tests := []struct {
		name     string
		protocol Protocol
		ready    bool
		want     error
	}{
		{name: "handshake completes", protocol: hang, ready: true},
		{name: "protocol fails", protocol: returning(errProtocol), want: errProtocol},
		{name: "protocol ends without an error", protocol: returning(nil), want: providers.ErrTransient},
		{name: "context ends", protocol: hang, want: context.DeadlineExceeded},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			ready := make(chan struct{})
			if test.ready {
				close(ready)
			}
			var cleanedUp atomic.Bool
			conn := Start(test.protocol, func() error {
				cleanedUp.Store(true)
				return nil
			})
			defer conn.Close()

			if _, err := conn.AwaitHandshake(ctx, ready); !errors.Is(err, test.want) {
				t.Errorf("%s: got %v, want %v", test.name, err, test.want)
			}
			if got, want := cleanedUp.Load(), test.want != nil; got != want {
				t.Errorf("%s: cleaned up = %t, want %t", test.name, got, want)
			}
		})
	}
}

func TestWithCleanupErrorWrapsOnlyTheDialError(t *testing.T) {
	err := WithCleanupError(errProtocol, errCleanup)
	if want := "protocol failed; and cleanup failed"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !errors.Is(err, errProtocol) || errors.Is(err, errCleanup) {
		t.Errorf("%v must wrap the first error and not the second", err)
	}
}
