package connect

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestCheckAddress(t *testing.T) {
	current := func(state, address string) []providers.Instance {
		return []providers.Instance{{ID: "id-a", State: state, PrivateIP: address}}
	}
	tests := []struct {
		name      string
		instances []providers.Instance
		cloudErr  error
		wantErr   string
	}{
		{name: "unchanged", instances: current(providers.StateRunning, "10.0.0.1")},
		{name: "terminated", wantErr: "has been terminated"},
		{name: "stopped", instances: current("stopped", "10.0.0.1"), wantErr: "it is stopped now"},
		{name: "moved", instances: current(providers.StateRunning, "10.0.0.2"), wantErr: "no longer has the address"},
		{name: "cloud is down", cloudErr: errors.New("outage"), wantErr: "could not confirm its address: outage"},
	}
	for _, test := range tests {
		c := newConnector(t, nil)
		c.options.Relist = func(context.Context, roster.Source, []*providers.Instance) ([]providers.Instance, error) {
			return test.instances, test.cloudErr
		}
		h := instance("a", "n", "10.0.0.1")
		h.Listed = time.Now().Add(-time.Hour)
		if err := plannedTrust(t, c, h).CheckAddress(t.Context()); !errorContains(err, test.wantErr) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.wantErr)
		}
	}
}

func TestAWaveIsRelistedOnceAndOnlyIfItsListingIsStale(t *testing.T) {
	tests := []struct {
		name         string
		age          time.Duration
		isFirstWave  bool
		wantRequests int
	}{
		{name: "first wave, recent listing", age: 59 * time.Second, isFirstWave: true},
		{name: "first wave, old listing", age: time.Minute, isFirstWave: true, wantRequests: 1},
		{name: "later wave, recent listing", age: time.Second, wantRequests: 1},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			requests := 0
			c := newConnector(t, nil)
			c.options.Relist = func(context.Context, roster.Source, []*providers.Instance) ([]providers.Instance, error) {
				requests++
				return nil, errors.New("outage") // even an error is shared by the whole wave
			}
			wave := []*roster.Host{instance("a", "n", "10.0.0.1"), instance("b", "n", "10.0.0.2")}
			c.BeginWave(wave, test.isFirstWave)
			for _, h := range wave {
				h.Listed = time.Now().Add(-test.age)
				if err := c.checkAddress(t.Context(), h); (err != nil) != (test.wantRequests > 0) {
					t.Errorf("%s: %s gave %v", test.name, h.Name, err)
				}
			}
			if requests != test.wantRequests {
				t.Errorf("%s: got %d requests, want %d", test.name, requests, test.wantRequests)
			}
		})
	}
}
