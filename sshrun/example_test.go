package sshrun_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

func Example() {
	// A server on loopback stands in for a real host.
	key := sandbox.NewKey()
	server := &sandbox.Host{Authorize: key.Accept()}
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	dir, _ := os.MkdirTemp("", "pins")
	defer os.RemoveAll(dir)

	pins, _ := hostkey.OpenPins(dir + "/known_hosts")
	dialer := &login.Dialer{Pins: pins}
	defer dialer.Close()
	remote := dialer.Remote(&login.Target{
		Name:        "web-1",
		Address:     "127.0.0.1",
		Port:        server.Port(),
		Users:       []string{"ubuntu"},
		Credentials: login.Credentials{Keys: []login.Key{{Signer: key.Signer}}},
	})
	ctx := context.Background()
	result := remote.Do(func() error {
		conn, err := remote.Conn(ctx)
		if err != nil {
			return err
		}
		return conn.Run(ctx, sshrun.Command{Line: "echo hello", Stdout: os.Stdout})
	})
	fmt.Println(result.Status)
	// Output:
	// hello
	// ok
}
