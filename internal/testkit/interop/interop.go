// Package interop starts third-party programs, such as OpenSSH, on loopback, for tests and the benchmark.
// Every test that uses it is in the slow suite.
package interop

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/testkit"
)

// T is a test, or the benchmark.
type T = testkit.T

func failMissing(t T, what string) {
	t.Fatal("the slow suite needs " + what + "; .ci/install test installs its programs")
}

// Need returns a program's path, or fails the test.
func Need(t T, program string) string {
	testkit.Slow(t)
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	failMissing(t, program)
	return ""
}

// Tool returns the path of a program in one of the environments that .ci/install
// makes under $TOOLS, or fails the test. They hold versions that Debian does not have.
func Tool(t T, environment, program string) string {
	testkit.Slow(t)
	path := filepath.Join(os.Getenv("TOOLS"), environment, "bin", program)
	if _, err := os.Stat(path); err != nil {
		failMissing(t, filepath.Join("$TOOLS", environment, "bin", program))
	}
	return path
}

// NeedMounts fails the test unless it can have a PID and mount namespace of its own.
func NeedMounts(t T) {
	testkit.Slow(t)
	if exec.Command("unshare", append(slices.Clone(namespaceFlags), "true")...).Run() != nil {
		failMissing(t, "to run as root on Linux, for a PID and mount namespace")
	}
}

// Python returns an interpreter that has PyYAML and Jinja2, which stand in for Salt's loader.
func Python(t T) string {
	testkit.Slow(t)
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import yaml, jinja2").Run() == nil {
			return python
		}
	}
	failMissing(t, "Python with PyYAML and Jinja2")
	return ""
}

func check(t T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// tempDir returns a temporary folder that is readable by the users that tests log in as.
func tempDir(t T) string {
	dir, err := os.MkdirTemp("", "roster-interop-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

func freePort(t T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// serve starts a server that logs to a file, and waits until ready reports true.
func serve(t T, cmd *exec.Cmd, log string, ready func() bool) {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(t, err)
	defer output.Close()
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		select {
		case <-exited: // its PID may have been reused by now
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-exited
		}
	})
	for deadline := time.After(2 * time.Minute); !ready(); {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		logged, _ := os.ReadFile(log)
		t.Fatal(fmt.Sprintf("%s did not start:\n%s", cmd, logged))
	}
}
