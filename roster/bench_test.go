package roster_test

import (
	"fmt"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// BenchmarkResolve leaves out the listing and the output, which would hide the cost of the groups.
func BenchmarkResolve(b *testing.B) {
	instances := make([]providers.Instance, 100_000)
	for i := range instances {
		instances[i] = providers.Instance{
			ID: fmt.Sprintf("i-%017x", i), Name: fmt.Sprintf("app%d-%d", i%1000, i/1000), State: providers.StateRunning,
			PrivateIP: "10.0.0.1", Tags: map[string]string{"team": fmt.Sprint("t", i%1000)},
		}
	}
	for _, c := range []struct {
		name, target string
		groups       int
	}{{"no groups", "", 0}, {"1000 by tag", "tag.team=t%d", 1000}, {"1000 by glob", "app%d-*", 1000}} {
		config := roster.Config{Providers: []*roster.Provider{{Name: "p"}}}
		for i := range c.groups {
			config.Groups = append(config.Groups, roster.Group{Name: fmt.Sprint("g", i), Target: roster.Setting[string]{Value: fmt.Sprintf(c.target, i)}})
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := config.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: instances}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
