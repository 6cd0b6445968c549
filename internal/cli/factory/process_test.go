package factory

import (
	"io"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestCleanupsRunInReverseOrder(t *testing.T) {
	var p Process
	order := ""
	p.AtExit(func() { order += "a" })
	p.AtExit(func() { order += "b" })
	p.CleanUp()
	if order != "ba" {
		t.Errorf("got %q", order)
	}
}

func TestOnlyCtrlCIsCaughtAndOnlyOnRequest(t *testing.T) {
	var p Process
	if p.CatchesInterrupts() || p.Catch(os.Interrupt) {
		t.Error("Ctrl-C was caught before CatchInterrupts")
	}
	ctx, cancel := p.CatchInterrupts(t.Context())
	defer cancel()
	if p.Catch(syscall.SIGTERM) || ctx.Err() != nil {
		t.Error("SIGTERM was caught")
	}
	if !p.CatchesInterrupts() || !p.Catch(os.Interrupt) || ctx.Err() == nil {
		t.Error("Ctrl-C was not caught")
	}
}

func TestTheExitMessageDoesNotWaitForABlockedStderr(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer reader.Close()
		var p Process
		p.SetExitMessage(func() string { return "bye" })
		p.PrintExitMessage(writer) // synctest reports a deadlock if this never returns
		got := make([]byte, 3)
		if _, err := reader.Read(got); err != nil || string(got) != "bye" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
