package sshrun_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/cloudroster/roster/internal/sandbox"
	"github.com/cloudroster/roster/sshrun"
)

var key = sandbox.NewKey()

func start(t *testing.T, h *sandbox.Host) *sshrun.Target {
	if h.Authorize == nil {
		h.Authorize = key.Accept()
	}
	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return &sshrun.Target{
		Name: h.Name, Address: "127.0.0.1", Port: h.Port(), Users: []string{"u"}, Trust: sshrun.Trust{InstanceID: h.Name},
		Credentials: sshrun.Credentials{Keys: []sshrun.Key{{Signer: key.Signer}}},
	}
}

func newDialer(t *testing.T) *sshrun.Dialer {
	pins, err := sshrun.OpenPins(filepath.Join(t.TempDir(), "pins"))
	if err != nil {
		t.Fatal(err)
	}
	d := &sshrun.Dialer{Pins: pins, ConnectTimeout: 5 * time.Minute, KeepAlive: time.Minute}
	t.Cleanup(d.Close)
	return d
}

// recorder keeps every result of every task.
type recorder struct {
	sync.Mutex
	results  map[int][]sshrun.Result
	outputs  map[int]*bytes.Buffer
	finished func(count int)
}

func newRecorder() *recorder {
	return &recorder{results: map[int][]sshrun.Result{}, outputs: map[int]*bytes.Buffer{}, finished: func(int) {}}
}

func (r *recorder) Started(i int) (sshrun.Output, error) {
	r.Lock()
	defer r.Unlock()
	r.outputs[i] = new(bytes.Buffer)
	return sshrun.Output{Stdout: r.outputs[i]}, nil
}

func (r *recorder) Finished(i int, result sshrun.Result) {
	r.Lock()
	defer r.Unlock()
	r.results[i] = append(r.results[i], result)
	r.finished(len(r.results))
}

func runs(line string) sshrun.Job {
	return func(ctx context.Context, c *sshrun.Conn, out sshrun.Output) error {
		return c.Run(ctx, sshrun.Command{Line: line, Stdout: out.Stdout})
	}
}

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

// Each fault's true result. Hosts that stall get short timeouts, and the rest
// long ones, so that a slow machine changes no result.
var faults = []struct {
	fault    sandbox.HostFault
	status   sshrun.Status
	commands int64
	stalls   bool
}{
	{"", sshrun.OK, 1, false}, {"", sshrun.OK, 1, false}, {"", sshrun.OK, 1, false},
	{sandbox.DropTwice, sshrun.OK, 1, false},
	{sandbox.Refuse, sshrun.Unreachable, 0, false},
	{sandbox.StallBanner, sshrun.Unreachable, 0, true},
	{sandbox.StallKex, sshrun.Unreachable, 0, true},
	{sandbox.StallAuth, sshrun.Unreachable, 0, true},
	{sandbox.StallSession, sshrun.Timeout, 0, false},
	{sandbox.StallExec, sshrun.Timeout, 1, false},
	{sandbox.ResetOutput, sshrun.Lost, 1, false},
	{sandbox.Vanish, sshrun.Timeout, 1, false},
	{sandbox.NoExitStatus, sshrun.Lost, 1, false},
}

func TestAThousandFaultyHostsEachGetOneTrueResult(t *testing.T) {
	_, _ = os.ReadDir("/dev/fd") // the runtime opens its poller at first use
	goroutines, descriptors := goleak.IgnoreCurrent(), openDescriptors(t)
	t.Run("run", runFaultyFleet)
	goleak.VerifyNone(t, goroutines)
	if now := openDescriptors(t); now > descriptors {
		t.Errorf("%d descriptors are open, and %d were", now, descriptors)
	}
}

func runFaultyFleet(t *testing.T) {
	const size = 1000
	random := rand.New(rand.NewPCG(1, 2))
	bastion := &sandbox.Host{Name: "bastion"}
	jump := start(t, bastion)
	hosts, kinds, tasks := make([]*sandbox.Host, size), make([]int, size), make([]sshrun.Task, size)
	for i := range hosts {
		kinds[i] = random.IntN(len(faults))
		f := faults[kinds[i]]
		hosts[i] = &sandbox.Host{Name: fmt.Sprint("h", i), Fault: f.fault}
		tasks[i] = sshrun.Task{Target: start(t, hosts[i]), Job: runs("echo $HOSTNAME")}
		if f.stalls {
			tasks[i].Target.ConnectTimeout = time.Second
		}
		if f.status == sshrun.Timeout {
			tasks[i].Timeout = time.Second
		}
		if random.IntN(3) == 0 {
			tasks[i].Target.Jumps = []*sshrun.Target{jump}
		}
	}
	r := newRecorder()
	r.finished = func(count int) {
		if count%200 == 0 {
			bastion.Drop()
		}
	}
	(&sshrun.Runner{Dialer: newDialer(t), Parallel: 250}).Run(t.Context(), tasks, r)

	okBehindBastion := 0
	for i, h := range hosts {
		if len(r.results[i]) != 1 {
			t.Fatalf("%s has %d results", h.Name, len(r.results[i]))
		}
		got, want, commands := r.results[i][0], faults[kinds[i]], h.Commands.Load()
		// The bastion's death may cut any host behind it short, before or after its command began.
		cutShort := tasks[i].Target.Jumps != nil && (got.Status == sshrun.Lost || got.Status == sshrun.Unreachable)
		switch {
		case commands > want.commands,
			got.Status != want.status && !cutShort,
			got.Status == sshrun.Unreachable && commands > 0,
			got.Status == sshrun.OK && (commands != 1 || r.outputs[i].String() != h.Name+"\n"):
			t.Errorf("%s (%s): got %s (%v) after %d commands and output %q, want %s", h.Name, h.Fault, got.Status, got.Err, commands, r.outputs[i], want.status)
		case got.Status == sshrun.OK && tasks[i].Target.Jumps != nil:
			okBehindBastion++
		}
	}
	if logins := bastion.Logins.Load(); logins < 2 || logins > 6 || okBehindBastion == 0 {
		t.Errorf("the bastion died 5 times, had %d logins, and carried %d hosts", logins, okBehindBastion)
	}
}
