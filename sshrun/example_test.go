package sshrun_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cloudroster/roster/internal/sandbox"
	"github.com/cloudroster/roster/sshrun"
)

type printer struct{}

func (printer) Started(int) (sshrun.Output, error) {
	return sshrun.Output{Stdout: os.Stdout, Stderr: os.Stderr}, nil
}

func (printer) Finished(_ int, r sshrun.Result) { fmt.Println(r.Status) }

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

	pins, _ := sshrun.OpenPins(dir + "/known_hosts")
	dialer := &sshrun.Dialer{Pins: pins}
	defer dialer.Close()
	task := sshrun.Task{
		Target: &sshrun.Target{
			Name: "web-1", Address: "127.0.0.1", Port: server.Port(), Users: []string{"ubuntu"},
			Credentials: sshrun.Credentials{Keys: []sshrun.Key{{Signer: key.Signer}}},
		},
		Job: func(ctx context.Context, c *sshrun.Conn, out sshrun.Output) error {
			return c.Run(ctx, sshrun.Command{Line: "echo hello", Stdout: out.Stdout, Stderr: out.Stderr})
		},
	}
	runner := sshrun.Runner{Dialer: dialer}
	runner.Run(context.Background(), []sshrun.Task{task}, printer{})
	// Output:
	// hello
	// ok
}
