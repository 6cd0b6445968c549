package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func newHook(t *testing.T, command string) (Hook, *strings.Builder) {
	dir := t.TempDir()
	output := new(strings.Builder)
	h := Hook{
		Command: "echo started >> starts; " + command,
		Dir:     dir,
		Env:     os.Environ(),
		Path:    filepath.Join(dir, "files", "h"),
		Output:  output,
	}
	return h, output
}

// starts returns how many times a hook from newHook has been started.
func (h Hook) starts() int {
	content, _ := os.ReadFile(filepath.Join(h.Dir, "starts"))
	return bytes.Count(content, []byte("\n"))
}

func TestAHookThatPassesRunsOnce(t *testing.T) {
	h, output := newHook(t, "sleep 0.2; echo one; echo two >&2")
	other := h
	other.Output = io.Discard
	outcomes := make(chan error, 2)
	go func() { outcomes <- other.Run(t.Context()) }()
	outcomes <- h.Run(t.Context())
	for _, err := range []error{<-outcomes, <-outcomes, other.Run(t.Context())} {
		if err != nil {
			t.Errorf("got %v", err)
		}
	}
	if h.starts() != 1 || output.String() != "one\ntwo\n" {
		t.Errorf("it started %d times, and printed %q", h.starts(), output)
	}
}

func TestRunDoesNotWaitForABackgroundProcess(t *testing.T) {
	h, _ := newHook(t, "(while [ -e starts ]; do sleep 0.1; done) &")
	if err := h.Run(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptedHookIsStoppedAndMayRunAgain(t *testing.T) {
	h, _ := newHook(t, "[ $(wc -l < starts) -gt 1 ] || sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for h.starts() == 0 {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(100 * time.Millisecond)
		cancel()
	}()
	if err := h.Run(ctx); !errors.Is(err, sshrun.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
	if err := h.Run(t.Context()); err != nil || h.starts() != 2 {
		t.Errorf("got %v after %d starts", err, h.starts())
	}
}

func TestAHookThatIsKilledIsLost(t *testing.T) {
	h, _ := newHook(t, "kill -KILL $PPID")
	if got := sshrun.ResultOf(h.Run(t.Context())); got.Status != sshrun.Lost {
		t.Errorf("got %+v", got)
	}
}

func TestNeitherATagNorAnInheritedVariableCanSetAFact(t *testing.T) {
	t.Setenv("ROSTER_HOST_PUBLIC_IP", "another host's")
	tags := map[string]string{"aws:group": "a b", "x=ROSTER_HOST_NAME": "v", "nul": "a\x00b"}
	got := Environment(&roster.Host{Name: "web", Instance: &providers.Instance{Tags: tags}}, "r1")
	for entry, want := range map[string]bool{
		"ROSTER_HOST_NAME=web":                 true,
		"ROSTER_RUN=r1":                        true,
		"ROSTER_HOST_TAG_AWS_GROUP=a b":        true,
		"ROSTER_HOST_TAG_X_ROSTER_HOST_NAME=v": true,
		"ROSTER_HOST_PUBLIC_IP=another host's": false,
		"ROSTER_HOST_TAG_NUL=a\x00b":           false,
	} {
		if slices.Contains(got, entry) != want {
			t.Errorf("%q: want %t", entry, want)
		}
	}
}

func TestAHookThatFailedRunsAgain(t *testing.T) {
	h, _ := newHook(t, "echo no >&2; exit 3")
	for range 2 {
		if err := h.Run(t.Context()); fmt.Sprint(err) != "exit 3: no" {
			t.Errorf("got %v", err)
		}
	}
	if h.starts() != 2 {
		t.Errorf("it started %d times", h.starts())
	}
}

func TestAHookRunsEvenIfItsFilesCannotBeWritten(t *testing.T) {
	for _, blocked := range []string{"files", "files/h.pid/full/file"} {
		h, output := newHook(t, "echo restored")
		path := filepath.Join(h.Dir, blocked)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := h.Run(t.Context()); err != nil || h.starts() != 1 || output.String() != "restored\n" {
			t.Errorf("%s: got %v after %d starts, and the output %q", blocked, err, h.starts(), output)
		}
	}
}
