package sshrun_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

func runOn(ctx context.Context, r *sshrun.Remote, line string) error {
	conn, err := r.Conn(ctx)
	if err != nil {
		return err
	}
	conn.Note("ran %s", line)
	return conn.Run(ctx, sshrun.Command{Line: line})
}

func TestOneConnectionServesSuccessiveCalls(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h"}
	r := sshtest.NewDialer(t).Remote(sshtest.Start(t, h))
	for _, line := range []string{"exit 0", "exit 3", "echo"} {
		result := r.Do(func() error { return runOn(t.Context(), r, line) })
		if !slices.Equal(result.Notes, []string{"ran " + line}) || h.Logins.Load() != 1 {
			t.Errorf("%s: got %+v after %d logins", line, result, h.Logins.Load())
		}
	}
}

func TestWorkCanSpanTwoLogins(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h"}
	r := sshtest.NewDialer(t).Remote(sshtest.Start(t, h))
	result := r.Do(func() error {
		if err := runOn(t.Context(), r, "echo 1"); err != nil {
			return err
		}
		r.Disconnect()
		return runOn(t.Context(), r, "echo 2")
	})
	if result.Status != sshrun.OK || len(result.Notes) != 2 || h.Logins.Load() != 2 {
		t.Errorf("got %+v after %d logins", result, h.Logins.Load())
	}
}

func TestWorkThatBeganIsNeverUnreachable(t *testing.T) {
	t.Parallel()
	target := sshtest.Start(t, &sandbox.Host{Name: "h"})
	r := sshtest.NewDialer(t).Remote(target)
	failToReconnect := func() error {
		r.Disconnect()
		target.Credentials.Keys = nil
		return runOn(t.Context(), r, "echo 2")
	}
	first := r.Do(func() error {
		if err := runOn(t.Context(), r, "echo 1"); err != nil {
			t.Fatal(err)
		}
		return failToReconnect()
	})
	if next := r.Do(failToReconnect); first.Status != sshrun.Lost || next.Status != sshrun.Unreachable {
		t.Errorf("got %+v, and for the next call %+v", first, next)
	}
}

func TestANoteFromTheLoginIsKept(t *testing.T) {
	t.Parallel()
	target := sshtest.Start(t, &sandbox.Host{Name: "h"})
	target.ForwardAgent = filepath.Join(t.TempDir(), "no-agent")
	r := sshtest.NewDialer(t).Remote(target)
	result := r.Do(func() error { return runOn(t.Context(), r, "true") })
	if !strings.Contains(fmt.Sprint(result.Notes), "not forwarded") {
		t.Errorf("got %+v", result)
	}
}

func TestAPanicIsReportedAsLost(t *testing.T) {
	t.Parallel()
	result := sshrun.NewRemote(nil, 0).Do(func() error { panic(errors.New("bug")) })
	if result.Status != sshrun.Lost || result.Err.Error() != "internal error: bug" {
		t.Errorf("got %+v", result)
	}
}
