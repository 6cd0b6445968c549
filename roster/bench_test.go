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
			ID:   fmt.Sprintf("i-%017x", i),
			Name: fmt.Sprintf("app%d-%d", i%1000, i/1000),
			Tags: tags{"team": fmt.Sprint("t", i%1000)},
		}
	}
	listings := []roster.Listing{listing("p", instances...)}
	for _, c := range []struct {
		name, target string
		groups       int
	}{
		{name: "no groups"},
		{name: "1000 by tag", target: "tag.team=t%d", groups: 1000},
		{name: "1000 by glob", target: "app%d-*", groups: 1000},
	} {
		config := roster.Config{Providers: []*roster.Provider{{Name: "p"}}}
		for i := range c.groups {
			config.Groups = append(config.Groups, group(fmt.Sprint("g", i), fmt.Sprintf(c.target, i)))
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := config.Resolve(listings); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
