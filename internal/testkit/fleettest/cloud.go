package fleettest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cloudroster/roster/providers"
)

// A Cloud is a driver called "fake", whose instances are in memory. It links no
// SDK, so tests that use it build quickly. It is safe for concurrent use.
type Cloud struct {
	// Tunnel is the tunnel of kind "fake" to every instance. Set it before the cloud is used.
	Tunnel providers.Tunnel

	mu        sync.Mutex
	instances []providers.Instance
	failures  map[string]error // by region
	queries   []providers.Query
	published map[string][]string // by instance id
}

// Regions are the regions of every account. An instance is in the first unless it sets Region.
var Regions = []string{"north", "south"}

// Driver returns the driver. Every provider that uses it has one account, "acme".
func (c *Cloud) Driver() providers.Driver {
	return providers.Driver{
		Name:    "fake",
		IDs:     providers.IDShape{Prefix: "id", Digits: "0123456789"},
		Tunnels: []providers.TunnelKind{{Name: "fake"}},
		Open: func(context.Context, providers.Config) ([]providers.Account, error) {
			return []providers.Account{{Name: "acme", ID: "acme", Provider: account{c}}}, nil
		},
	}
}

// Add launches an instance, fills in defaults for its empty fields, and returns its id: id1, id2 and so on.
func (c *Cloud) Add(in providers.Instance) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	in.ID = fmt.Sprint("id", len(c.instances)+1)
	in.Driver = "fake"
	in.Account = "acme"
	in.Region = cmp.Or(in.Region, Regions[0])
	in.State = cmp.Or(in.State, providers.StateRunning)
	in.PrivateIP = cmp.Or(in.PrivateIP, "127.0.0.1")
	in.Network = cmp.Or(in.Network, "main")
	c.instances = append(c.instances, in)
	return in.ID
}

// Change calls change on each instance that has the name.
func (c *Cloud) Change(name string, change func(*providers.Instance)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.instances {
		if c.instances[i].Name == name {
			change(&c.instances[i])
		}
	}
}

// Fail makes a region's listings fail with err or, with nil, succeed again.
func (c *Cloud) Fail(region string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == nil {
		c.failures = map[string]error{}
	}
	c.failures[region] = err
}

// Publish sets the host keys that an instance has published.
func (c *Cloud) Publish(id string, keys ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.published == nil {
		c.published = map[string][]string{}
	}
	c.published[id] = keys
}

// TakeQueries returns the listings that were asked for since the last call.
func (c *Cloud) TakeQueries() []providers.Query {
	c.mu.Lock()
	defer c.mu.Unlock()
	queries := c.queries
	c.queries = nil
	return queries
}

// An account is the provider of a Cloud.
type account struct{ cloud *Cloud }

func (account) Regions(context.Context) ([]string, error) { return Regions, nil }

func (a account) List(_ context.Context, q providers.Query) ([]providers.Instance, error) {
	a.cloud.mu.Lock()
	defer a.cloud.mu.Unlock()
	a.cloud.queries = append(a.cloud.queries, q)
	if err := a.cloud.failures[q.Region]; err != nil {
		return nil, err
	}
	inOtherRegion := func(in providers.Instance) bool { return in.Region != q.Region }
	return slices.DeleteFunc(slices.Clone(a.cloud.instances), inOtherRegion), nil
}

func (a account) HostKeys(_ context.Context, in providers.Instance) ([]string, error) {
	a.cloud.mu.Lock()
	defer a.cloud.mu.Unlock()
	return a.cloud.published[in.ID], a.cloud.failures[in.Region]
}

func (a account) Tunnel(string, providers.Instance, int) (providers.Tunnel, error) {
	return a.cloud.Tunnel, nil
}
