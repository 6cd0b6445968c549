// Package hook runs the local commands that drain a host and put it back.
//
// A hook runs once even if roster is killed. It is the child of a small shell that holds a
// lock and writes down its exit status, so a later roster can wait for it and learn its outcome.
package hook

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/sshrun"
)

// timeLimit bounds a hook. Draining a host may rightly take a long time, but not for ever.
const timeLimit = time.Hour

// A Hook is one run of a command on this machine.
type Hook struct {
	Command string
	// Dir is the folder that it runs in, and Env its whole environment.
	Dir string
	Env []string
	// Path is the start of the names of its files, and is unique to this run of it.
	Path string
	// Output gets what it printed, once it has ended.
	Output io.Writer
}

//go:embed wrapper.sh
var wrapper string

// Run starts the hook unless an earlier process has, waits for it, and returns its outcome. If ctx ends first, it is
// ended. After an interrupt it counts as never having run.
func (h Hook) Run(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(h.Path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	lock, err := h.acquire(ctx)
	if err == nil && h.read(".pid") == "" {
		lock, err = h.start(ctx, lock)
	}
	if err != nil {
		return cmp.Or(h.stop(ctx), err)
	}
	defer lock.Close()
	return h.outcome()
}

// acquire returns the lock once no wrapper holds it.
func (h Hook) acquire(ctx context.Context) (*os.File, error) {
	return filelock.Acquire(ctx, h.Path+".lock")
}

// start hands the lock over to a new wrapper, and acquires it again.
func (h Hook) start(ctx context.Context, lock *os.File) (*os.File, error) {
	cmd := exec.Command("/bin/sh", "-c", wrapper, "sh", h.Command, h.Path)
	cmd.Dir = h.Dir
	cmd.Env = h.Env
	cmd.ExtraFiles = []*os.File{lock}
	// In a session of its own it outlives a killed roster, and has no terminal to wait on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	lock.Close()
	if err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // its status is in its file
	return h.acquire(ctx)
}

func (h Hook) read(suffix string) string {
	content, _ := os.ReadFile(h.Path + suffix) // a missing file reads as ""
	return strings.TrimSpace(string(content))
}

// stop ends the hook if ctx has ended, and returns the error to report. Otherwise it does nothing, and returns nil.
func (h Hook) stop(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	ended := false
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// The lock shows that the wrapper is still there, and so that its id is still its own.
		if group, _ := strconv.Atoi(h.read(".pid")); group > 1 && !h.free(0) {
			_ = syscall.Kill(-group, signal)
		}
		ended = h.free(2 * time.Second)
		if ended {
			break
		}
	}
	h.show()
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &sshrun.Error{Status: sshrun.Timeout, Err: fmt.Errorf("it was stopped after %s", timeLimit)}
	case ended && h.read(".status") != "0":
		_ = os.Remove(h.Path + ".status")
		_ = os.Remove(h.Path + ".pid")
	}
	return sshrun.ErrStopped
}

// free reports whether the wrapper ends within some time.
func (h Hook) free(within time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	lock, err := h.acquire(ctx)
	return err == nil && lock.Close() == nil
}

// show passes the hook's output on, and returns its last line.
func (h Hook) show() string {
	out, err := os.Open(h.Path + ".out")
	if err != nil {
		return ""
	}
	defer out.Close()
	end := capped.Tail{Limit: 300}
	_, _ = io.Copy(io.MultiWriter(h.Output, &end), out) // the host's output keeps its own errors
	text := strings.TrimSpace(string(end.Bytes()))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func (h Hook) outcome() error {
	said := h.show()
	if said != "" {
		said = ": " + said
	}
	switch status := h.read(".status"); status {
	case "0":
		return nil
	case "":
		return &sshrun.Error{Status: sshrun.Lost, Err: errors.New("it was killed, and left no exit status" + said)}
	default:
		return errors.New("exit " + status + said)
	}
}
