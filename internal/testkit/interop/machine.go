package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// A machine is the private PID and mount namespace of one server, from one boot to the next.
//
// Its processes cannot see or signal any outside it, and the reboot system call only ends the namespace.
type machine struct {
	// unshare is the parent of the namespace's first process.
	unshare *exec.Cmd
	// power is the stdin of the namespace's first process. Closing it ends every process in the namespace. The kernel
	// closes it even if the test itself is killed.
	power *os.File
}

// namespaceFlags are the flags with which unshare creates a machine.
var namespaceFlags = []string{"--mount", "--pid", "--fork", "--mount-proc"}

// bootMachine makes the namespaces, and runs the setup commands in them.
func bootMachine(t T, setup []string) *machine {
	input, power, err := os.Pipe()
	check(t, err)
	defer input.Close()
	// The first process inherits every orphan. With SIGCHLD ignored, the kernel reaps them for it.
	cmd := exec.Command("unshare", append(slices.Clone(namespaceFlags), "env", "--ignore-signal=CHLD", "cat")...)
	cmd.Stdin = input
	echo, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	m := &machine{unshare: cmd, power: power}
	t.Cleanup(m.powerOff)

	// The namespaces exist once cat answers.
	_, err = power.WriteString("\n")
	check(t, err)
	_, err = echo.Read(make([]byte, 1))
	check(t, err)
	if output, err := m.command("sh", "-ec", strings.Join(setup, "; ")).CombinedOutput(); err != nil {
		t.Fatal(fmt.Sprintf("the server's namespace could not be set up: %v: %s", err, output))
	}
	return m
}

// powerOff returns when every process in the machine has ended. It may be called again.
func (m *machine) powerOff() {
	_ = m.power.Close()
	_ = m.unshare.Wait()
}

func (m *machine) namespace(kind string) string {
	return fmt.Sprintf("/proc/%d/ns/%s", m.unshare.Process.Pid, kind)
}

// command returns a command that runs inside the machine.
func (m *machine) command(words ...string) *exec.Cmd {
	flags := []string{"--mount=" + m.namespace("mnt"), "--pid=" + m.namespace("pid_for_children"), "--"}
	return exec.Command("nsenter", append(flags, words...)...)
}

// killAll kills the machine's processes whose program name starts with prefix.
func (m *machine) killAll(prefix string) {
	for {
		ids := m.processes(prefix)
		if len(ids) == 0 {
			return
		}
		for _, id := range ids {
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}

func (m *machine) processes(prefix string) (ids []int) {
	own, err := os.Stat(m.namespace("pid_for_children"))
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		namespace, err := os.Stat(fmt.Sprintf("/proc/%d/ns/pid", id))
		program, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", id))
		if err == nil && os.SameFile(own, namespace) && strings.HasPrefix(string(program), prefix) {
			ids = append(ids, id)
		}
	}
	return ids
}

// overlayCommands return the commands that mount dir as an overlay on every folder of system programs.
func overlayCommands(dir string) (commands []string) {
	for _, folder := range []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"} {
		// A symlink, such as /bin to usr/bin, is covered along with its target.
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && resolved == folder {
			words := []string{"mount", "-t", "overlay", "overlay", folder, "-o", "lowerdir=" + dir + ":" + folder}
			commands = append(commands, shellescape.QuoteCommand(words))
		}
	}
	return commands
}
