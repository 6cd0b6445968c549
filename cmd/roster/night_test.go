package main

import (
	"context"
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

const nightConfig = `
defaults: {ssh_username: u, private_key: $WORK/key, tunnel_client: builtin}
options: {state_dir: $WORK/state, connect_timeout: 2m}
providers:
  keys: {driver: ec2, endpoint: $CLOUD, regions: [us-east-1], id: test, key: test-secret}
  role: {driver: ec2, endpoint: $CLOUD, regions: [us-east-2], aws_profile: keys, role_arn: [$ROLE]}
  profile: {driver: ec2, endpoint: $CLOUD, regions: [us-west-1], aws_profile: role}
  mfa: {driver: ec2, endpoint: $CLOUD, regions: [us-west-2], aws_profile: mfa}
  sso: {driver: ec2, endpoint: $CLOUD, regions: [eu-west-1], aws_profile: sso}
  json: {driver: gce, endpoint: $CLOUD, project: json, service_account_private_key: $WORK/google.json}
  pem:
    driver: gce
    endpoint: $CLOUD
    project: pem
    service_account_private_key: $WORK/google.pem
    service_account_email_address: ops@example.com
profiles:
  ssm: {match: tag.tunnel=ssm, tunnel: ssm}
  eice: {match: tag.tunnel=eice, tunnel: eice}
  iap: {match: tag.tunnel=iap, tunnel: iap}
`

const nightProfiles = `
[profile keys]
aws_access_key_id = test
aws_secret_access_key = test-secret
[profile role]
source_profile = keys
role_arn = $ROLE
[profile mfa]
source_profile = keys
role_arn = $ROLE
mfa_serial = arn:aws:iam::111111111111:mfa/ops
[profile sso]
sso_start_url = https://example.com/start
sso_region = eu-west-1
sso_account_id = 111111111111
sso_role_name = ops
`

// TestARolloutOutlastsTheNight has a host behind each tunnel, with each kind of credential, in each wave.
// During each wave's work an hour passes, which ends every credential and drops every tunnel.
func TestARolloutOutlastsTheNight(t *testing.T) {
	const hours = 3
	work, cloud, key, _ := startWorld(t)
	cloud.Update(func(s *sandbox.State) { s.FastClock = true })
	relays := relay.Serve(cloud)
	t.Cleanup(relays.Close)
	writeNightFiles(t, work, cloud)
	waves := make([][]*sandbox.Host, hours)
	for hour := range waves {
		waves[hour] = launchWave(t, cloud, key, hour)
	}
	var codes atomic.Int64
	f, err := fleet.Open(fleet.Options{
		Drivers:    drivers(),
		ConfigPath: work + "/conf",
		Prompt:     func(string) (string, error) { return fmt.Sprint(100_000 + codes.Add(1)), nil },
	})
	must(t, err)
	defer f.Close()
	hosts, err := f.Select(t.Context(), "*")
	must(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	go passHours(ctx, cloud, relays, waves)
	command := func(ctx context.Context, s *fleet.Session) error {
		const line = "touch began; until [ -e finish ]; do sleep 0.1; done; echo done"
		return s.RunDurably(ctx, sshrun.Command{Line: line, Stdout: s.Stdout}, nil)
	}
	finished := 0
	for result, err := range f.Run(ctx, hosts, command, fleet.Rollout{BatchBy: "tag.hour", Durable: true}) {
		must(t, err)
		if result.Err != nil || string(result.Stdout) != "done\n" {
			t.Fatalf("%s: got %q and %v", result.Host.Name, result.Stdout, result.Err)
		}
		finished++
	}
	if finished != hours*len(waves[0]) {
		t.Errorf("%d hosts finished", finished)
	}
	for _, wave := range waves {
		for _, h := range wave {
			// An Instance Connect Endpoint cannot resume a tunnel.
			if logins := h.Logins.Load(); (logins > 1) != strings.HasPrefix(h.Name, "eice") {
				t.Errorf("%s saw %d logins", h.Name, logins)
			}
		}
	}
	if report := relays.TakeReport(); len(report.Violations) > 0 {
		t.Errorf("the relays saw %q", report.Violations)
	}
}

func writeNightFiles(t *testing.T, work string, cloud *sandbox.Cloud) {
	fill := strings.NewReplacer("$WORK", work, "$CLOUD", cloud.URL(), "$ROLE", "arn:aws:iam::111111111111:role/ops")
	ssoToken := fmt.Sprintf("home/.aws/sso/cache/%x.json", sha1.Sum([]byte("https://example.com/start")))
	for name, content := range map[string]string{
		"conf/config.yaml": nightConfig,
		"home/.aws/config": nightProfiles,
		ssoToken:           `{"accessToken": "signed-in", "expiresAt": "2999-01-01T00:00:00Z"}`,
	} {
		must(t, os.MkdirAll(filepath.Dir(work+"/"+name), 0o700))
		must(t, os.WriteFile(work+"/"+name, []byte(fill.Replace(content)), 0o600))
	}
	t.Setenv("HOME", work+"/home")
	t.Setenv("AWS_CONFIG_FILE", work+"/home/.aws/config")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("GCE_METADATA_HOST", cloud.Address())
	t.Setenv("AWS_ENDPOINT_URL_SSO", cloud.URL())
	t.Setenv("AWS_ENDPOINT_URL_SSO_OIDC", cloud.URL())
}

func launchWave(t *testing.T, cloud *sandbox.Cloud, key sandbox.Key, hour int) (hosts []*sandbox.Host) {
	launch := func(tunnel, place string, in providers.Instance) {
		h := &sandbox.Host{Name: fmt.Sprint(tunnel, "-", place, "-", hour), Dir: t.TempDir(), Authorize: key.Accept()}
		must(t, h.Start())
		t.Cleanup(h.Close)
		hosts = append(hosts, h)
		in.Name = h.Name
		in.State = "running"
		in.ID += fmt.Sprint(1000 + 100*hour + len(hosts))
		in.PrivateIP = fmt.Sprintf("10.0.%d.%d", hour, len(hosts))
		in.Tags = map[string]string{"tunnel": tunnel, "hour": fmt.Sprint(hour)}
		cloud.Add(sandbox.Instance{Instance: in, SSHPort: h.Port()})
	}
	for _, region := range []string{"us-east-1", "us-east-2", "us-west-1", "us-west-2", "eu-west-1"} {
		in := providers.Instance{
			Driver: "ec2", ID: "i-", Account: sandbox.DefaultAccount, Region: region, Network: "vpc-1", Subnet: "subnet-1",
		}
		launch("ssm", region, in)
		launch("eice", region, in)
	}
	for _, project := range []string{"json", "pem"} {
		launch("iap", project, providers.Instance{Driver: "gce", Account: project, Zone: "us-east1-b"})
	}
	return hosts
}

// passHours lets an hour pass once all the hosts of a wave are at work, and then lets them finish.
func passHours(ctx context.Context, cloud *sandbox.Cloud, relays *relay.Services, waves [][]*sandbox.Host) {
	for _, wave := range waves {
		for _, h := range wave {
			for _, err := os.Stat(h.Dir + "/began"); err != nil; _, err = os.Stat(h.Dir + "/began") {
				if ctx.Err() != nil {
					return
				}
				time.Sleep(10 * time.Millisecond)
			}
		}
		time.Sleep(sandbox.FastTokenLifetime)
		cloud.PassHour()
		relays.DropSockets()
		for _, h := range wave {
			_ = os.WriteFile(h.Dir+"/finish", nil, 0o600) // or the run times out
		}
	}
}
