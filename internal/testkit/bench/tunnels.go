//go:build bench

package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

var tunnelKinds = []struct{ name, driver string }{{"ssm", "ec2"}, {"eice", "ec2"}, {"iap", "gce"}}

// A privateFleet is a set of instances in both clouds, served over TLS, whose tunnels all lead to one OpenSSH.
type privateFleet struct {
	bench  *bench
	cloud  *sandbox.Cloud
	relays *relay.Services
	sshd   *interop.SSHD
	env    []string
}

func (b *bench) privateFleet(n int) privateFleet {
	key := sandbox.NewKey()
	b.write("key", "%s", key.PEM(""))
	cloud, trust := interop.StartTLSCloud(b)
	f := privateFleet{bench: b, cloud: cloud, sshd: interop.StartSSHD(b, key.Authorized(), "MaxStartups 1000")}
	f.relays = relay.Serve(cloud)
	b.Cleanup(f.relays.Close)
	f.relays.SetBehavior(relay.Behavior{StartsPerSecond: 3})
	google := b.write("google.json", "%s", cloud.ServiceAccountKey("bench"))
	f.env = slices.Concat(trust, interop.VendorPrograms(b), []string{
		"AWS_SECRET_ACCESS_KEY=" + relay.SecretKey,
		"GOOGLE_APPLICATION_CREDENTIALS=" + google,
	})
	cloud.Update(func(s *sandbox.State) {
		for i := range n {
			onEC2 := sandbox.Instance{SSHPort: f.sshd.Port, Instance: providers.Instance{
				Driver:    "ec2",
				ID:        fmt.Sprintf("i-%017x", i),
				Name:      fmt.Sprint("web-", i),
				State:     providers.StateRunning,
				Account:   sandbox.DefaultAccount,
				Region:    regions[i%len(regions)],
				Network:   "vpc-1",
				Subnet:    "subnet-1",
				PrivateIP: hostAddress(i),
				PublicIP:  "127.0.0.1",
			}}
			onGCE := onEC2
			onGCE.Driver = "gce"
			onGCE.ID = fmt.Sprint(4000000000000000000 + i)
			onGCE.Account = "bench"
			onGCE.Zone = "us-central1-a"
			s.Instances = append(s.Instances, onEC2, onGCE)
		}
	})
	return f
}

// contender runs roster with a config of one provider, to which settings are added.
func (f privateFleet) contender(name, driver, settings string, args ...string) contender {
	if driver == "ec2" {
		settings += ", regions: [" + strings.Join(regions, ", ") + "]"
	}
	const format = "providers:\n  cloud: {driver: %s, endpoint: %q, ssh_username: alice, private_key: key, %s}\n" +
		"options: {connect_timeout: 5m}\n"
	config := f.bench.write(name+".yaml", format, driver, f.cloud.URL(), settings)
	return contender{
		name:           name,
		args:           append([]string{f.bench.roster, "-q", "-c", config}, args...),
		env:            f.env,
		skipOtherBuild: true,
		after: func() {
			if report := f.relays.TakeReport(); report.Open > 0 || len(report.Violations) > 0 {
				f.bench.Fatal(name, ": the relay has ", report.Open, " sessions open, and saw ", report.Violations)
			}
		},
	}
}

func (b *bench) tunnels() {
	const n, few = 200, 20
	f := b.privateFleet(n)
	running := func(name, driver, settings string, hosts int) contender {
		c := f.contender(name, driver, settings,
			"run", "*", "--limit", strconv.Itoa(hosts), "-j", strconv.Itoa(concurrency), "--", "echo ok")
		c.expect = ": ok$"
		c.count = hosts
		c.slow = hosts == few
		return c
	}
	contenders := []contender{running("direct", "ec2", fmt.Sprint("ssh_port: ", f.sshd.Port), n)}
	for _, kind := range tunnelKinds {
		contenders = append(contenders,
			running(kind.name+", built in", kind.driver, "tunnel_client: builtin, tunnel: "+kind.name, n),
			running(kind.name+", vendor's, 20 hosts", kind.driver, "tunnel_client: vendor, tunnel: "+kind.name, few))
	}
	b.compare("tunnels: echo ok on 200 OpenSSH hosts, 64 at once", contenders...)
}

func (b *bench) tunnelPut() {
	f := b.privateFleet(1)
	content := make([]byte, 64<<20)
	must(rand.Read(content))
	local := b.write("file", "%s", content)
	remote := f.sshd.Path("home/alice/file")
	for _, kind := range tunnelKinds {
		var contenders []contender
		for _, client := range []string{"vendor", "builtin"} {
			settings := "tunnel_client: " + client + ", tunnel: " + kind.name
			c := f.contender(client, kind.driver, settings, "put", "web-0", local, remote)
			checkRelay := c.after
			c.slow = kind.name == "ssm"
			c.after = func() {
				checkRelay()
				if !bytes.Equal(must(os.ReadFile(remote)), content) {
					b.Fatal(client, " copied other bytes")
				}
				check(os.Remove(remote))
			}
			contenders = append(contenders, c)
		}
		b.compare("put: 64 MiB through "+kind.name, contenders...)
	}
}
