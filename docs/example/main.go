// Command example takes a target and a command, and runs the command on those hosts of roster's config.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
	"github.com/cloudroster/roster/roster/fleet"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: example TARGET COMMAND")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, target, command string) error {
	f, err := fleet.Open(fleet.Options{Drivers: []providers.Driver{ec2.Driver()}, Log: slog.Default()})
	if err != nil {
		return err
	}
	defer f.Close()

	hosts, err := f.Select(ctx, target)
	if err != nil {
		return err
	}
	var failures error
	for result, err := range f.Run(ctx, hosts, fleet.Command(command), fleet.Rollout{Canary: 1}) {
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s: %q\n", result.Host.Name, result.Status, result.Stdout)
		failures = errors.Join(failures, result.Err)
	}
	return failures
}
