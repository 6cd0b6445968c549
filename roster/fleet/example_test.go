package fleet_test

import (
	"context"
	"fmt"

	"github.com/cloudroster/roster/internal/demo"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
	"github.com/cloudroster/roster/providers/gce"
	"github.com/cloudroster/roster/roster/fleet"
)

func Example() {
	// The demo serves a small fleet on loopback. A real program would give its own config's path, or none.
	served, err := demo.Enter()
	if err != nil {
		panic(err)
	}
	defer served.Close()

	f, err := fleet.Open(fleet.Options{
		ConfigPath: served.ConfigDir,
		Drivers:    []providers.Driver{ec2.Driver(), gce.Driver()},
	})
	if err != nil {
		panic(err)
	}
	defer f.Close()

	ctx := context.Background()
	hosts, err := f.Select(ctx, "web-*")
	if err != nil {
		panic(err)
	}
	for result, err := range f.Run(ctx, hosts, fleet.Command("echo $USER"), fleet.Rollout{Batch: 1}) {
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s %s %s", result.Host.Name, result.Status, result.Stdout)
	}
	// Output:
	// web-1 ok ubuntu
	// web-2 ok ubuntu
	// web-3 ok ubuntu
}
