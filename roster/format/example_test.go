package format_test

import (
	"log"
	"os"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

// A salt-ssh roster becomes an OpenSSH config.
func Example() {
	entries, err := format.Read(strings.NewReader("web: {host: 192.0.2.1, port: 2222}"), "roster", format.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	inventory, err := new(roster.Config).ResolveEntries(entries)
	if err != nil {
		log.Fatal(err)
	}
	selection, err := inventory.Select("*", nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := format.Write(os.Stdout, format.SSHConfig, selection.Usable(), format.Options{}); err != nil {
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
