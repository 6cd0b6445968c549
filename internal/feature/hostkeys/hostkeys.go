// Package hostkeys pins the host keys that instances publish through their cloud, and forgets pins. It dials no host.
package hostkeys

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Status is what became of one host's pin.
type Status string

// The statuses.
const (
	Pinned   Status = "pinned"
	Verified Status = "verified" // the pin was there, and the cloud agrees with it
	None     Status = "none"
	Differs  Status = "differs" // the pin stays
	Error    Status = "error"
)

// An Outcome is a status, with a fingerprint or a cause.
type Outcome struct {
	Status Status
	Detail string
	// CloudFailed tells an Error in asking the cloud from one in writing the pin.
	CloudFailed bool
}

// Pin pins the published keys of each host. Timeout bounds each request.
func Pin(ctx context.Context, f *fleet.Fleet, pins *hostkey.Pins, hosts []*roster.Host, timeout time.Duration) ([]Outcome, error) {
	outcomes := make([]Outcome, len(hosts))
	var group errgroup.Group
	group.SetLimit(10) // there is a request for each instance, and the clouds limit their rate
	for i, h := range hosts {
		group.Go(func() error {
			request, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			provider, _ := f.Provider(h) // nil for a machine, or a host from a roster file
			outcomes[i] = pinHost(request, provider, pins, h.Instance)
			return ctx.Err()
		})
	}
	return outcomes, group.Wait()
}

func pinHost(ctx context.Context, provider providers.Provider, pins *hostkey.Pins, in *providers.Instance) Outcome {
	publisher, ok := provider.(providers.HostKeyPublisher)
	if !ok {
		return Outcome{Status: None, Detail: "there is no cloud to ask"}
	}
	published, err := connect.PublishedKeys(ctx, publisher, in)
	if err != nil {
		return Outcome{Status: Error, Detail: err.Error(), CloudFailed: true}
	}
	if len(published) == 0 {
		return Outcome{Status: None, Detail: "the instance publishes none"}
	}
	before, _ := pins.Keys(in.PinName()) // Add reports a damaged pin
	pinned, err := pins.Add(ctx, in.PinName(), published...)
	if err != nil {
		return Outcome{Status: Error, Detail: err.Error()}
	}
	for _, key := range pinned {
		fingerprint := ssh.FingerprintSHA256(key)
		if !slices.ContainsFunc(published, func(p ssh.PublicKey) bool { return ssh.FingerprintSHA256(p) == fingerprint }) {
			return Outcome{Status: Differs, Detail: fmt.Sprintf("%s is pinned and stays; the cloud publishes %s", fingerprint, ssh.FingerprintSHA256(published[0]))}
		}
	}
	if len(before) > 0 {
		return Outcome{Status: Verified, Detail: ssh.FingerprintSHA256(pinned[0])}
	}
	return Outcome{Status: Pinned, Detail: ssh.FingerprintSHA256(pinned[0])}
}

// Forget drops the pins of what a target found, running or not, and returns how many hosts had one.
func Forget(ctx context.Context, f *fleet.Fleet, pins *hostkey.Pins, found *fleet.Found) (int, error) {
	// Gateways and instances that are gone are in no inventory, so a pin's own name selects it too.
	var names []string
	for _, literal := range found.Unmatched {
		t := &login.Target{Address: literal}
		if chain, err := sshopt.ParseGateways(literal); err == nil {
			t.Address = chain[0].Host
			t.Port = chain[0].Port
		}
		if keys, err := pins.Keys(t.PinName()); len(keys) > 0 || err != nil {
			names = append(names, t.PinName())
		}
	}
	var machines []*roster.Host
	for _, h := range slices.Concat(found.Hosts, found.Stopped) {
		if h.Instance != nil {
			names = append(names, h.Instance.PinName())
		} else {
			machines = append(machines, h)
		}
	}
	// A machine is pinned by the address that is dialled, which ~/.ssh/config may choose.
	logins, err := f.Plan(ctx, machines, fleet.Rollout{})
	if err != nil {
		return 0, err
	}
	for _, login := range logins {
		names = append(names, login.Target.PinName())
	}
	if len(names) == 0 {
		return 0, found.NoMatch()
	}
	return pins.Forget(ctx, names...)
}
