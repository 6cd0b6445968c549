package roster_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// tags is shorthand for an instance's tags.
type tags = map[string]string

// ec2Shapes declares ids such as "i-1a".
var ec2Shapes = map[string]providers.IDShape{"": {Prefix: "i-", Digits: "0123456789abcdef"}}

func setting[T any](value T) *roster.Setting[T] { return &roster.Setting[T]{Value: value} }

func layers(all ...*roster.Layer) []*roster.Layer { return all }

func userLayer(name string) *roster.Layer { return &roster.Layer{Users: setting([]string{name})} }

func viaLayer(target string) *roster.Layer {
	return &roster.Layer{Route: setting(roster.Route{Via: target})}
}

func group(name, target string) roster.Group {
	return roster.Group{Name: name, Target: *setting(target)}
}

// parseYAML parses text as the file "f".
func parseYAML(t *testing.T, text string) *tree.Node {
	t.Helper()
	node, err := yamlfile.Parse("f", []byte(text), yamlfile.MaxSize)
	if err != nil {
		t.Fatal(err)
	}
	return node
}

// listing returns a provider's listing. By default, an instance is running and has the private address 10.0.0.1.
func listing(provider string, instances ...providers.Instance) roster.Listing {
	instances = slices.Clone(instances)
	for i := range instances {
		in := &instances[i]
		in.State = cmp.Or(in.State, providers.StateRunning)
		in.PrivateIP = cmp.Or(in.PrivateIP, "10.0.0.1")
	}
	return roster.Listing{Source: roster.Source{Provider: provider}, Instances: instances}
}

// resolve returns the inventory of the instances of the provider "p", which it adds if the config has no provider.
func resolve(t *testing.T, c roster.Config, instances ...providers.Instance) *roster.Inventory {
	t.Helper()
	if c.Providers == nil {
		c.Providers = []*roster.Provider{{Name: "p"}}
	}
	inventory, err := c.Resolve([]roster.Listing{listing("p", instances...)})
	if err != nil {
		t.Fatal(err)
	}
	return inventory
}

func mustSelect(t *testing.T, inventory *roster.Inventory, target string) *roster.Selection {
	t.Helper()
	selection, err := inventory.Select(target, nil)
	if err != nil {
		t.Fatal(err)
	}
	return selection
}

// selectOne returns the only host that the target selects.
func selectOne(t *testing.T, inventory *roster.Inventory, target string) *roster.Host {
	t.Helper()
	hosts := mustSelect(t, inventory, target).Hosts
	if len(hosts) != 1 {
		t.Fatalf("%s selects %q, want one host", target, names(hosts))
	}
	return hosts[0]
}

// names returns the hosts' names, separated by spaces.
func names(hosts []*roster.Host) string { return strings.Join(roster.Names(hosts), " ") }

// checkError checks that err contains want, or that err is nil if want is "".
func checkError(t *testing.T, what string, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("%s: unexpected error: %v", what, err)
	case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
		t.Errorf("%s: got the error %v, want one with %q", what, err, want)
	}
}
