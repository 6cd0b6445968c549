package sshrun_test

import (
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

func TestEachCommandUsesTheSpareSessionAndOpensTheNext(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Version: "SSH-2.0-OpenSSH_9.2"}
	conn := sshtest.Dial(t, h)
	conn.KeepSpareSession()
	for commands := range int64(3) {
		for h.Sessions.Load() <= commands {
			time.Sleep(time.Millisecond)
		}
		if sessions := h.Sessions.Load(); sessions != commands+1 || h.Commands.Load() != commands {
			t.Fatalf("after %d commands, the host has seen %d, and %d sessions", commands, h.Commands.Load(), sessions)
		}
		if err := conn.Run(t.Context(), sshrun.Command{Line: "echo"}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASpareSessionOnADroppedConnectionStartsNothing(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Version: "SSH-2.0-OpenSSH_9.2"}
	conn := sshtest.Dial(t, h)
	conn.KeepSpareSession()
	for h.Sessions.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	h.Drop()
	<-conn.Done()
	if err := conn.Run(t.Context(), sshrun.Command{Line: "echo"}); sshrun.ResultOf(err).Status != sshrun.Unreachable {
		t.Errorf("got %v", err)
	}
}
