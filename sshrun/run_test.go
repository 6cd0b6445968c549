package sshrun_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

// dialShell logs in to a host that runs commands with a real sh, and returns the host's home folder too.
func dialShell(t *testing.T) (conn *sshrun.Conn, home string) {
	t.Helper()
	home = t.TempDir()
	return sshtest.Dial(t, &sandbox.Host{Name: "h", Dir: home}), home
}

func checkEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the folder holds %v (%v), want nothing", entries, err)
	}
}

func TestRun(t *testing.T) {
	t.Parallel()
	conn, _ := dialShell(t)
	tests := []struct {
		name           string
		cmd            sshrun.Command
		stdout, stderr string
		exit           int
		cause          error
	}{
		{name: "both streams", cmd: sshrun.Command{Line: "echo out; echo err >&2"}, stdout: "out\n", stderr: "err\n"},
		{name: "exit status", cmd: sshrun.Command{Line: "exit 3"}, exit: 3},
		{name: "input", cmd: sshrun.Command{Line: "cat", Stdin: strings.NewReader("in")}, stdout: "in"},
		{
			name:   "variables and input",
			cmd:    sshrun.Command{Line: `echo "$A"; cat`, Env: []string{"A=1", "A=2"}, Stdin: strings.NewReader("in")},
			stdout: "2\nin",
		},
		{name: "sh", cmd: sshrun.Command{Line: "echo $0", Sh: true}, stdout: "sh\n"},
		{name: "mark", cmd: sshrun.Command{Line: "exit 4", As: sshrun.As{Mark: "tag"}}, exit: 4},
		{name: "raw", cmd: sshrun.Command{Line: "echo raw", Raw: true}, stdout: "raw\n"},
		{name: "raw with sh", cmd: sshrun.Command{Line: "true", Raw: true, Sh: true}, exit: -1, cause: sshrun.ErrRaw},
		{
			name:   "raw output is login advice",
			cmd:    sshrun.Command{Line: "echo Please 'login as ubuntu'", Raw: true},
			stdout: "Please login as ubuntu\n",
			exit:   -1,
			cause:  sshrun.ErrWrongUser,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			test.cmd.Stdout = &stdout
			test.cmd.Stderr = &stderr
			err := conn.Run(t.Context(), test.cmd)
			if exit := sshrun.ResultOf(err).Exit; exit != test.exit {
				t.Errorf("exit status %d (%v), want %d", exit, err, test.exit)
			}
			if test.cause != nil && !errors.Is(err, test.cause) {
				t.Errorf("got %v, want %v", err, test.cause)
			}
			if stdout.String() != test.stdout || stderr.String() != test.stderr {
				t.Errorf("got %q and %q, want %q and %q", &stdout, &stderr, test.stdout, test.stderr)
			}
		})
	}
}

func TestAnInvalidCommandIsNotSent(t *testing.T) {
	t.Parallel()
	host := &sandbox.Host{Name: "h"}
	conn := sshtest.Dial(t, host)
	tests := map[string]sshrun.Command{
		"variable with no value":    {Env: []string{"A"}},
		"variable with a bad name":  {Env: []string{"A-B=1"}},
		"variable with a NUL byte":  {Env: []string{"A=\x00"}},
		"unknown program to become": {As: sshrun.As{Become: "other"}},
	}
	for name, cmd := range tests {
		if err := conn.Run(t.Context(), cmd); err == nil || host.Commands.Load() > 0 {
			t.Errorf("%s: got %v, and the host saw %d commands", name, err, host.Commands.Load())
		}
	}
}

func TestSudoPassword(t *testing.T) {
	// The arguments start with -S -H -p PROMPT. Like sudo, the script prompts again after a wrong password.
	installFakeSudo(t, `until printf %s "$4" >&2; read -r answer || exit 1; [ "$answer" = right ]; do :; done`)
	conn, _ := dialShell(t)
	tests := []struct {
		password, stdout string
		err              error
	}{
		{password: "right", stdout: "input"},
		{password: "wrong", err: sshrun.ErrSudoPassword},
	}
	for _, test := range tests {
		var stdout strings.Builder
		err := conn.Run(t.Context(), sshrun.Command{
			Line:   "cat",
			As:     sshrun.As{Sudo: true, SudoPassword: test.password},
			Stdin:  strings.NewReader("input"),
			Stdout: &stdout,
		})
		if !errors.Is(err, test.err) || stdout.String() != test.stdout {
			t.Errorf("%s password: got %q, %v; want %q, %v", test.password, &stdout, err, test.stdout, test.err)
		}
	}
}

func TestNoExitStatusMeansLost(t *testing.T) {
	t.Parallel()
	tests := map[sandbox.HostFault]string{
		sandbox.ResetOutput:  "the connection dropped",
		sandbox.NoExitStatus: "the session ended with no exit status",
	}
	for fault, want := range tests {
		conn := sshtest.Dial(t, &sandbox.Host{Name: "h", Fault: fault})
		err := conn.Run(t.Context(), sshrun.Command{Line: "echo"})
		if result := sshrun.ResultOf(err); result.Status != sshrun.Lost || err.Error() != want {
			t.Errorf("%s: got %+v, want Lost with %q", fault, result, want)
		}
	}
}

// cancelOnWrite cancels a context when a command first prints.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(b []byte) (int, error) {
	cancel()
	return len(b), nil
}

func TestCancelingStopsTheCommand(t *testing.T) {
	t.Parallel()
	conn, _ := dialShell(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	endlessInput, writer := io.Pipe()
	defer writer.Close()
	err := conn.Run(ctx, sshrun.Command{Line: "echo ready; exec cat", Stdin: endlessInput, Stdout: cancelOnWrite(cancel)})
	if !errors.Is(err, sshrun.ErrStopped) {
		t.Errorf("got %v, want %v", err, sshrun.ErrStopped)
	}
}

func TestCancelingBeforeTheStartSkipsTheCommand(t *testing.T) {
	t.Parallel()
	host := &sandbox.Host{Name: "h"}
	conn := sshtest.Dial(t, host)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result := sshrun.ResultOf(conn.Run(ctx, sshrun.Command{Line: "echo"}))
	if result.Status != sshrun.Skipped || host.Commands.Load() > 0 {
		t.Errorf("got %+v, and the host saw %d commands", result, host.Commands.Load())
	}
}

func TestRunScript(t *testing.T) {
	t.Parallel()
	conn, home := dialShell(t)
	tests := []struct {
		name, script, stdout string
		exit                 int
	}{
		{name: "arguments and input", script: `echo "$2"; cat`, stdout: "b c\nin"},
		{name: "no interpreter line", script: "false\necho reached", stdout: "reached\n"},
		{name: "interpreter with an option", script: "#!/bin/sh -e\nfalse\necho reached", exit: 1},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var stdout strings.Builder
			cmd := sshrun.Command{Line: "a 'b c'", Stdin: strings.NewReader("in"), Stdout: &stdout}
			err := conn.RunScript(t.Context(), []byte(test.script), cmd)
			if sshrun.ResultOf(err).Exit != test.exit || stdout.String() != test.stdout {
				t.Errorf("got %q, %v; want %q and exit status %d", &stdout, err, test.stdout, test.exit)
			}
			checkEmpty(t, home) // the home folder is also the host's TMPDIR
		})
	}
}

func TestADurableCommandStartsOnce(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	remote := sshtest.NewDialer(t).Remote(sshtest.Start(t, &sandbox.Host{Name: "h", Dir: home}))
	conn, err := remote.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	durable := sshrun.Durable{Name: "run-1", Command: sshrun.Command{
		Line:   `echo "$WORD" >>starts; cat; exit 3`,
		Env:    []string{"WORD=started"},
		Stdin:  strings.NewReader("input"),
		Stdout: &stdout,
	}}
	dir, err := durable.Prepare(t.Context(), remote)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		stdout.Reset()
		err := durable.Await(t.Context(), remote, dir)
		if sshrun.ResultOf(err).Exit != 3 || stdout.String() != "input" {
			t.Errorf("got %q, %v; want the input and exit status 3", &stdout, err)
		}
	}
	if starts, _ := os.ReadFile(filepath.Join(home, "starts")); string(starts) != "started\n" {
		t.Errorf("the command recorded %q, want one start", starts)
	}

	if err := durable.Remove(t.Context(), conn, home); err == nil {
		t.Error("Remove accepted a folder that is not the command's")
	}
	if err := durable.Remove(t.Context(), conn, dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestInteract(t *testing.T) {
	t.Parallel()
	conn, _ := dialShell(t)
	tests := []struct {
		name   string
		shell  sshrun.Shell
		stdout string
		exit   int
	}{
		{name: "login shell", shell: sshrun.Shell{Stdin: strings.NewReader("echo hi; exit 2\n")}, stdout: "hi\n", exit: 2},
		{name: "command", shell: sshrun.Shell{Line: "echo hi"}, stdout: "hi\n"},
	}
	for _, test := range tests {
		var stdout strings.Builder
		test.shell.Stdout = &stdout
		err := conn.Interact(t.Context(), test.shell)
		if sshrun.ResultOf(err).Exit != test.exit || stdout.String() != test.stdout {
			t.Errorf("%s: got %q, %v; want %q and exit status %d", test.name, &stdout, err, test.stdout, test.exit)
		}
	}
}

func TestPing(t *testing.T) {
	t.Parallel()
	tests := []struct {
		fault  sandbox.HostFault
		status sshrun.Status
		output string
	}{
		{status: sshrun.OK},
		{fault: sandbox.NoExitStatus, status: sshrun.Lost, output: "half a li"},
	}
	for _, test := range tests {
		var output strings.Builder
		err := sshtest.Dial(t, &sandbox.Host{Name: "h", Fault: test.fault}).Ping(t.Context(), sshrun.As{}, &output)
		if sshrun.ResultOf(err).Status != test.status || output.String() != test.output {
			t.Errorf("fault %q: got %q, %v; want %q, %s", test.fault, &output, err, test.output, test.status)
		}
	}
}

func TestSFTPRestartsAfterItsServerIsStopped(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	remote := sshtest.NewDialer(t).Remote(sshtest.Start(t, &sandbox.Host{Name: "h", Dir: home}))
	conn, err := remote.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	server, err := conn.SFTP(t.Context(), sshrun.SFTPOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"first", "second"} {
		// Remote.Do stops idle SFTP servers when it returns.
		result := remote.Do(func() error {
			return server.Do(t.Context(), func(client *sftp.Client) error { return client.Mkdir(name) })
		})
		if _, err := os.Stat(filepath.Join(home, name)); err != nil || result.Status != sshrun.OK {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestASimulatedHostIsNeverSentTheRebootCommand(t *testing.T) {
	t.Parallel()
	host := &sandbox.Host{Name: "h"} // with no Dir, it runs nothing
	conn := sshtest.Dial(t, host)
	if id, err := conn.BootID(t.Context()); id == "" || err != nil {
		t.Errorf("got the boot id %q, %v", id, err)
	}
	if err := conn.Reboot(t.Context(), sshrun.Command{Line: "echo harmless"}); err != nil {
		t.Fatal(err)
	}
	if host.Reboots.Load() != 1 || host.Commands.Load() > 0 {
		t.Errorf("the host saw %d simulated reboots and %d commands", host.Reboots.Load(), host.Commands.Load())
	}
}
