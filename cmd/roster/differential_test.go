package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

// randomCommand returns a line of shell, and the signal that it ends itself with, if any.
func randomCommand(random *rand.Rand) (line string, signal syscall.Signal) {
	var parts []string
	for range 1 + random.IntN(4) {
		printed := make([]byte, random.IntN(40))
		for i := range printed {
			printed[i] = byte(random.IntN(256))
		}
		var octal strings.Builder
		for _, b := range printed {
			fmt.Fprintf(&octal, `\%03o`, b)
		}
		part := []string{
			"printf '" + octal.String() + "'", fmt.Sprint("seq ", random.IntN(100_000)), "cat", "cksum",
			"read -r first; echo \"$first\"",
			`echo "it's" 'a "b"' \! $0 ~ é *.none`, "pwd", "false", "no-such-program", "exec 1>&-", "echo one\necho two",
		}[random.IntN(11)]
		parts = append(parts, part+[]string{"", "", " >&2"}[random.IntN(3)])
	}
	switch random.IntN(3) {
	case 0:
		parts = append(parts, fmt.Sprint("exit ", random.IntN(256)))
	case 1:
		signal = []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP,
			syscall.SIGUSR1}[random.IntN(5)]
		parts = append(parts, fmt.Sprintf("kill -%d $$", signal))
	}
	return strings.Join(parts, "; "), signal
}

func TestRunGivesWhatSSHGives(t *testing.T) {
	ssh := interop.Need(t, "ssh")
	key := sandbox.NewKey()
	dir := t.TempDir()
	port := strconv.Itoa(interop.StartSSHD(t, key.Authorized()).Port)
	must(t, os.WriteFile(dir+"/key", key.PEM(""), 0o600))
	must(t, os.WriteFile(dir+"/config.yaml",
		[]byte("hosts: {box: {host: 127.0.0.1, ssh_username: alice, private_key: key, ssh_port: "+port+"}}"), 0o600))
	run := func(input []byte, args ...string) (stdout, stderr []byte, status int) {
		var out, errOut bytes.Buffer
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "ROSTER_CONFIG=" + dir, "GORACE=atexit_sleep_ms=0"}
		cmd.Stdin = bytes.NewReader(input)
		cmd.Stdout = &out
		cmd.Stderr = &errOut
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return out.Bytes(), errOut.Bytes(), cmd.ProcessState.ExitCode()
	}
	source := rand.NewChaCha8([32]byte{13})
	random := rand.New(source)
	for range 60 {
		line, signal := randomCommand(random)
		input := make([]byte, []int{0, 10, 300_000}[random.IntN(3)])
		_, _ = source.Read(input)
		// roster's start marker takes the first line, so the shell's messages count from 2.
		stdout, stderr, status := run(input, ssh, "-F", os.DevNull, "-i", "key", "-p", port, "-o",
			"KexAlgorithms=curve25519-sha256", "-o", "LogLevel=QUIET",
			"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile="+os.DevNull, "alice@127.0.0.1", "\n"+line)
		if signal != 0 && status == 255 { // all that ssh says of a signal
			status = 128 + int(signal)
		}
		want := map[string]string{"stdout": string(stdout), "stderr": string(stderr),
			"status": fmt.Sprintf("failed (exit %d)\n", status)}
		if status == 0 {
			want["status"] = "ok\n"
		}
		run(input, "roster", "run", "box", "--stdin", "--out-dir", "out", "--", line)
		for part, want := range want {
			if got, _ := os.ReadFile(dir + "/out/box." + part); string(got) != want {
				t.Errorf("%q with %d bytes of input: its %s is %.200q, and with ssh %.200q", line, len(input), part,
					got, want)
			}
		}
	}
}
