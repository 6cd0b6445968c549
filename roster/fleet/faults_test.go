package fleet_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

// faults lists the correct result for each fault, and how many commands the host should receive.
// Hosts that stall get short timeouts and the rest get long ones, so that a slow machine changes no result.
var faults = []struct {
	fault    sandbox.HostFault
	status   sshrun.Status
	commands int64
	stalls   bool
}{
	// Healthy hosts are listed three times to make them more common.
	{status: sshrun.OK, commands: 1},
	{status: sshrun.OK, commands: 1},
	{status: sshrun.OK, commands: 1},
	{fault: sandbox.DropTwice, status: sshrun.OK, commands: 1},
	{fault: sandbox.Refuse, status: sshrun.Unreachable},
	{fault: sandbox.StallBanner, status: sshrun.Unreachable, stalls: true},
	{fault: sandbox.StallKex, status: sshrun.Unreachable, stalls: true},
	{fault: sandbox.StallAuth, status: sshrun.Unreachable, stalls: true},
	{fault: sandbox.StallSession, status: sshrun.Timeout},
	{fault: sandbox.StallExec, status: sshrun.Timeout, commands: 1},
	{fault: sandbox.ResetOutput, status: sshrun.Lost, commands: 1},
	{fault: sandbox.Vanish, status: sshrun.Timeout, commands: 1},
	{fault: sandbox.NoExitStatus, status: sshrun.Lost, commands: 1},
}

func TestAThousandFaultyHostsEachGetOneCorrectResult(t *testing.T) {
	_, _ = os.ReadDir("/dev/fd") // the runtime opens its poller at first use
	goroutines := goleak.IgnoreCurrent()
	descriptors := openDescriptors(t)
	t.Run("run", runFaultyFleet)
	goleak.VerifyNone(t, goroutines)
	if now := openDescriptors(t); now > descriptors {
		t.Errorf("%d descriptors are open, and %d were", now, descriptors)
	}
}

func runFaultyFleet(t *testing.T) {
	const size = 1000
	random := rand.New(rand.NewPCG(1, 2))
	w := fleettest.New(t)
	bastion := w.Start("bastion")
	servers := make([]*sandbox.Host, size)
	kinds := make([]int, size)
	var behind []string
	for i := range servers {
		kinds[i] = random.IntN(len(faults))
		servers[i] = w.StartWith(fmt.Sprint("h", i), faults[kinds[i]].fault)
		if random.IntN(3) == 0 {
			behind = append(behind, servers[i].Name)
		}
	}
	routes := fmt.Sprintf("profiles: {behind: {match: %q, via: bastion}}", strings.Join(behind, ","))
	w.Write("config.d/routes.yaml", routes)
	f := w.Open(func(o *fleet.Options) {
		o.Parallel = 250
		o.ConnectTimeout = 5 * time.Minute
		o.KeepAlive = time.Minute
	})
	hosts := w.Select(f, "h*")
	for i, h := range hosts {
		if faults[kinds[i]].stalls {
			h.ConnectTimeout = time.Second
		}
	}
	work := func(ctx context.Context, s *fleet.Session) error {
		if faults[kinds[s.Index]].status == sshrun.Timeout {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Second)
			defer cancel()
		}
		return fleet.Command("echo $HOSTNAME")(ctx, s)
	}
	results := map[int][]fleet.Result{}
	for result, err := range f.Run(t.Context(), hosts, work, fleet.Rollout{}) {
		w.Check(err)
		results[result.Index] = append(results[result.Index], result)
		if len(results)%200 == 0 {
			bastion.Drop()
		}
	}

	okBehindBastion := 0
	for i, h := range servers {
		if len(results[i]) != 1 {
			t.Fatalf("%s has %d results", h.Name, len(results[i]))
		}
		got := results[i][0]
		want := faults[kinds[i]]
		commands := h.Commands.Load()
		isBehind := slices.Contains(behind, h.Name)
		// When the bastion drops its connections, any host behind it may be cut short,
		// before or after its command began.
		cutShort := isBehind && (got.Status == sshrun.Lost || got.Status == sshrun.Unreachable)
		switch {
		case commands > want.commands,
			got.Status != want.status && !cutShort,
			got.Status == sshrun.Unreachable && commands > 0,
			got.Status == sshrun.OK && (commands != 1 || string(got.Stdout) != h.Name+"\n"):
			t.Errorf("%s (%s): got %s (%v) after %d commands and output %q, want %s",
				h.Name, h.Fault, got.Status, got.Err, commands, got.Stdout, want.status)
		case got.Status == sshrun.OK && isBehind:
			okBehindBastion++
		}
	}
	if logins := bastion.Logins.Load(); logins < 2 || logins > 6 || okBehindBastion == 0 {
		t.Errorf("the bastion died 5 times, had %d logins, and carried %d hosts", logins, okBehindBastion)
	}
}

func TestAServerThatAnswersOnlyKeepalivesCannotHangARun(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.StartWith("at-exec", sandbox.StallExec)
	w.StartWith("at-session", sandbox.StallSession)
	f := w.Open(func(o *fleet.Options) {
		o.ConnectTimeout = 2 * time.Second
		o.KeepAlive = 500 * time.Millisecond
	})
	got := fleettest.Statuses(w.Run(f, "*", fleet.Command("echo"), fleet.Rollout{}))
	if got != "at-exec=lost at-session=unreachable" {
		t.Error(got)
	}
}

func TestTunnelsQueueAtTheirLimit(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	// Each tunnel program uses a folder as a lock. It prints "alone" only if no other program held the lock.
	const script = `mkdir "$0/busy" && sleep 0.05 && rmdir "$0/busy" && echo alone >&2; exit 1`
	program := providers.Program{Args: []string{"sh", "-c", script, t.TempDir()}}
	w.Tunnel = providers.Tunnel{
		Queue:   "one",
		Limit:   1,
		Program: func(context.Context) (providers.Program, error) { return program, nil },
	}
	for i := range 8 {
		w.Add(providers.Instance{Name: fmt.Sprint("h", i)})
	}
	w.Write("config.d/tunnel.yaml", "defaults: {tunnel: fake}")
	for _, got := range w.Run(w.Open(), "*", fleet.Command("true"), fleet.Rollout{}) {
		if got.Reason != sshrun.ReasonGateway || !strings.HasSuffix(got.Err.Error(), ": alone") {
			t.Errorf("got %v", got.Err)
		}
	}
}

func TestHealthLogsInAgainAfterARestart(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	h := w.Start("h")
	restart := func(context.Context, *fleet.Session) error {
		h.Drop()
		return nil
	}
	health := &fleet.Health{Command: "exit 0"}
	got := w.Run(w.Open(), "h", restart, fleet.Rollout{Health: health})[0]
	if got.Status != sshrun.OK || h.Logins.Load() != 2 {
		t.Errorf("got %+v after %d logins", got, h.Logins.Load())
	}
}

func TestCanaryAndBatchSizeTheWaves(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for i := range 10 {
		w.Add(providers.Instance{Name: fmt.Sprint("h", i)})
	}
	f := w.Open()
	for want, rollout := range map[string]fleet.Rollout{
		"[10]":    {},
		"[1 9]":   {Canary: 1},
		"[4 4 2]": {Batch: 4},
		"[2 5 3]": {Canary: 2, Batch: 5},
	} {
		logins, err := f.Plan(t.Context(), w.Select(f, "*"), rollout)
		w.Check(err)
		sizes := make([]int, logins[len(logins)-1].Wave)
		for _, login := range logins {
			sizes[login.Wave-1]++
		}
		if got := fmt.Sprint(sizes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
