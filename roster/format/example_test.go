package format_test

import (
	"log"
	"os"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

func Example() {
	web := &roster.Host{Name: "web", Address: "192.0.2.1", Port: 2222}
	hosts := []*roster.Host{web.WithUser("root")}
	if err := format.Write(os.Stdout, format.SSHConfig, hosts, format.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// # Written by roster.
	// # Include this file before any "Host *": in ssh, the first value wins.
	//
	// Host web
	//   HostName 192.0.2.1
	//   User root
	//   Port 2222
}
