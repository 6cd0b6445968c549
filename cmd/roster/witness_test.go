package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

// TestWitnesses has each vendor's own program, and then the built-in client, carry
// real SSH through one stand-in relay. It compares what the two sent.
func TestWitnesses(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		driver string
		// onlyOurs is what the built-in client sends on purpose, and this version of the vendor's does not.
		onlyOurs []string
		resumes  bool
	}{
		"ssm": {"ec2", []string{"ssm opening ClientVersion", "ssm signed upgrade",
			"ssm input_stream_data, flags 0, payload type 10 []"}, false},
		"eice": {"ec2", nil, false},
		"iap":  {"gce", nil, true},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWitness(t, c.driver, kind)
			theirs := w.carry("vendor", c.resumes)
			ours := w.carry("builtin", c.resumes)
			if diff := cmp.Diff(slices.Sorted(slices.Values(append(theirs, c.onlyOurs...))), ours); diff != "" {
				t.Errorf("the vendor's program (-) and roster (+) sent different things:\n%s", diff)
			}
			t.Logf("roster sent:\n%s", strings.Join(ours, "\n"))
		})
	}
}

type witness struct {
	*testing.T
	cloud              *sandbox.Cloud
	relays             *relay.Services
	work, driver, kind string
	env                []string
}

func newWitness(t *testing.T, driver, kind string) witness {
	programs := interop.VendorPrograms(t)
	key := sandbox.NewKey()
	cloud, trust := interop.StartTLSCloud(t)
	w := witness{T: t, cloud: cloud, relays: relay.Serve(cloud), work: t.TempDir(), driver: driver, kind: kind}
	t.Cleanup(w.relays.Close)
	w.env = slices.Concat(isolated(w.work, cloud), trust, programs, []string{"AWS_REGION=us-east-1"})
	must(t, furnish(w.work, cloud, key))
	in := providers.Instance{
		Driver: driver, ID: "i-0123456789abcdef0", Name: "box", State: "running", Account: sandbox.DefaultAccount,
		Region: "us-east-1", Zone: "us-east-1a", Network: "vpc-1", Subnet: "subnet-1", PrivateIP: "10.0.0.1",
	}
	if driver == "gce" {
		in.ID = "9000000000001"
		in.Account = "acme"
		in.Zone = "us-east1-b"
	}
	cloud.Add(sandbox.Instance{Instance: in, SSHPort: interop.StartSSHD(t, key.Authorized()).Port})
	return w
}

const (
	byRoster = "roster run box --stdin --out-dir out -- $ECHO && cat out/box.stdout"
	bySSH    = "ssh -F /dev/null -o ProxyCommand='roster proxy %n' -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i key alice@box $ECHO"
)

// carry sends data to the host and back, by roster and by ssh, and returns what the relay saw of the client.
func (w witness) carry(client string, alsoWithACut bool) []string {
	config := fmt.Sprintf("providers:\n  cloud: {driver: %s, endpoint: %q, tunnel: %s, tunnel_client: %s, ssh_username: alice, private_key: ../key}\n"+
		"options: {connect_timeout: 2m}\n", w.driver, w.cloud.URL(), w.kind, client)
	if w.driver == "ec2" { // with a role, the programs must fetch their credentials from roster
		config = strings.Replace(config, "{driver:",
			"{role_arn: 'arn:aws:iam::"+sandbox.DefaultAccount+":role/ops', driver:", 1)
	}
	must(w.T, os.WriteFile(w.work+"/conf/config.yaml", []byte(config), 0o600))
	echo := "cat"
	if client == "vendor" && w.kind == "iap" {
		// gcloud can deadlock when it sends and receives much at once. sort answers
		// only at the end of its input, whose lines are all alike.
		echo = "sort"
	}
	w.env = slices.Concat(w.env, []string{"ECHO=" + echo})
	err := errors.Join(w.echo(byRoster), w.echo(bySSH))
	if alsoWithACut {
		err = errors.Join(err, w.echoWithACut(client))
	}
	if err != nil {
		w.Errorf("%s: %v", client, err)
	}
	report := w.relays.TakeReport()
	if client == "vendor" {
		report.Violations = slices.DeleteFunc(report.Violations, func(v string) bool { return v == relay.RateViolation })
	}
	if len(report.Violations) > 0 || report.Open > 0 {
		w.Errorf("%s: the relay saw %q, and has %d sessions open", client, report.Violations, report.Open)
	}
	return report.Wire
}

// echoWithACut cuts the tunnel during the key exchange. Whether gcloud resumes depends
// on which of its two threads sees the cut first, so it has several tries.
func (w witness) echoWithACut(client string) error {
	w.relays.SetBehavior(relay.Behavior{CutEvery: 2, CutOnce: true})
	defer w.relays.SetBehavior(relay.Behavior{})
	err := w.echo(byRoster)
	for tries := 1; err != nil && client == "vendor" && tries < 10; tries++ {
		w.Logf("try %d: %v", tries, err)
		err = w.echo(byRoster)
	}
	return err
}

func (w witness) echo(line string) error {
	sent := strings.Repeat(rand.Text()+"\n", 15_000)
	var said bytes.Buffer
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = w.work
	cmd.Env = w.env
	cmd.Stdin = strings.NewReader(sent)
	cmd.Stderr = &said
	if got, err := cmd.Output(); err != nil || string(got) != sent {
		return errors.Join(fmt.Errorf("%s: got %d of %d bytes:\n%s", line, len(got), len(sent), &said), err)
	}
	return nil
}
