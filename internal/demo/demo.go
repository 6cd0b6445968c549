// Package demo serves the fleet of "roster --demo": a stand-in cloud and SSH hosts on loopback.
package demo

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"

	"github.com/cloudroster/roster/providers"
)

//go:embed config
var demoConfig embed.FS

// A Demo is a dozen instances over both clouds, with a config folder that reaches them.
type Demo struct {
	// Resumable keeps the home for as long as it holds a durable command, so that a later demo can collect that.
	Resumable bool
	Cloud     *sandbox.Cloud
	// Home is a temporary folder that holds ConfigDir and the hosts' own folders.
	Home, ConfigDir string
	hosts           []*sandbox.Host
}

var demoFleet = []struct {
	id, name, zone, role string
	private, stopped     bool
}{
	{id: "i-0a1b2c3d4e5f60001", name: "bastion", zone: "us-east-1a", role: "bastion"},
	{id: "i-0a1b2c3d4e5f60002", name: "web-1", zone: "us-east-1a", role: "web"},
	{id: "i-0a1b2c3d4e5f60003", name: "web-2", zone: "us-east-1b", role: "web"},
	{id: "i-0a1b2c3d4e5f60004", name: "web-3", zone: "eu-west-1a", role: "web"},
	{id: "i-0a1b2c3d4e5f60005", name: "web-4", zone: "eu-west-1b", role: "web", stopped: true},
	{id: "i-0a1b2c3d4e5f60006", name: "api-1", zone: "us-east-1a", role: "api"},
	{id: "i-0a1b2c3d4e5f60007", name: "db-1", zone: "us-east-1a", role: "db", private: true},
	{id: "i-0a1b2c3d4e5f60008", name: "db-2", zone: "us-east-1b", role: "db", private: true},
	{id: "i-0a1b2c3d4e5f60009", name: "worker", zone: "eu-west-1a", role: "worker"},
	{id: "i-0a1b2c3d4e5f6000a", name: "worker", zone: "eu-west-1b", role: "worker"},
	{id: "i-0a1b2c3d4e5f6000b", name: "Build Box", zone: "eu-west-1a", role: "build"},
	{id: "4107385520917364001", name: "etl-1", zone: "europe-west1-b", role: "etl"},
	{id: "4107385520917364002", name: "etl-2", zone: "us-central1-a", role: "etl"},
}

// Enter serves the demo, and points the whole process at a temporary home.
// That is what keeps the SDKs and the SSH code off the user's own files.
func Enter() (*Demo, error) {
	cloud, err := sandbox.StartCloud()
	if err != nil {
		return nil, err
	}
	d := &Demo{Cloud: cloud}
	d.Home, err = os.MkdirTemp("", "roster-demo-")
	if err == nil {
		d.ConfigDir = filepath.Join(d.Home, "config")
		err = errors.Join(d.populate(d.Home), d.isolate())
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Demo) isolate() (err error) {
	prefixes := []string{"AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "ROSTER_", "XDG_", "SSH_"}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(err, os.Setenv("HOME", d.Home), os.Setenv("AWS_EC2_METADATA_DISABLED", "true"), os.Setenv("GCE_METADATA_HOST", d.Cloud.Address()))
}

func (d *Demo) populate(dir string) error {
	key := sandbox.NewKey()
	d.Cloud.Update(func(s *sandbox.State) { s.OSLogin["acme-data"] = "sa_demo" })
	local := fmt.Sprintf("providers:\n  prod: {endpoint: %[1]q, id: demo, key: demo}\n"+
		"  data: {endpoint: %[1]q, service_account_private_key: ../google.json}\nhosts:\n", d.Cloud.URL())
	for i, spec := range demoFleet {
		in := sandbox.Instance{Instance: providers.Instance{
			ID: spec.id, Name: spec.name, State: providers.StateRunning, Zone: spec.zone, PrivateIP: "127.0.0.1", PublicIP: "127.0.0.1",
			Driver: "gce", Account: "acme-data", Type: "e2-medium", Network: "default", Tags: map[string]string{"role": spec.role},
			Arch: "x86_64", Subnet: "default", Launched: time.Date(2026, 1, 5+9*i, 9, 30, 0, 0, time.UTC).Format(time.RFC3339),
		}}
		if strings.HasPrefix(spec.id, "i-") {
			in.Driver = "ec2"
			in.Account = sandbox.DefaultAccount
			in.Region = spec.zone[:len(spec.zone)-1]
			in.Type = "t3.small"
			in.Image = "ami-0de0de0de0de0de00"
			in.Network = "vpc-" + in.Region
			in.Tags = map[string]string{"Role": spec.role}
			in.Subnet = "subnet-" + spec.zone
			in.KeyName = "demo"
			in.SecurityGroups = []string{spec.role}
		}
		if spec.role == "worker" {
			in.Lifecycle = "spot"
			in.ScalingGroup = "workers"
		}
		if spec.private {
			in.PublicIP = ""
			in.Tags["Tier"] = "private"
		}
		if spec.stopped {
			in.State = "stopped"
		} else {
			hostKey := sandbox.NewKey()
			h := &sandbox.Host{Name: spec.name, Dir: filepath.Join(dir, "hosts", spec.id), Key: hostKey.Signer, Authorize: key.Accept(), Downtime: time.Second}
			if err := os.MkdirAll(h.Dir, 0o700); err != nil {
				return err
			}
			if err := h.Start(); err != nil {
				return err
			}
			d.hosts = append(d.hosts, h)
			in.HostKeys = []string{hostKey.Authorized()}
			local += fmt.Sprintf("  %q: {ssh_port: %d}\n", spec.id, h.Port())
		}
		d.Cloud.Add(in)
	}
	bundled, _ := fs.Sub(demoConfig, "config") // the name is a valid path
	return errors.Join(
		os.CopyFS(d.ConfigDir, bundled),
		os.Mkdir(filepath.Join(d.ConfigDir, "config.d"), 0o700),
		os.WriteFile(filepath.Join(d.ConfigDir, "config.d", "local.yaml"), []byte(local), 0o600),
		os.WriteFile(filepath.Join(d.ConfigDir, "key"), key.PEM(""), 0o600),
		os.WriteFile(filepath.Join(d.ConfigDir, "google.json"), d.Cloud.ServiceAccountKey("acme-data"), 0o600),
	)
}

// Close stops the cloud and the hosts, and removes the home.
func (d *Demo) Close() {
	d.Cloud.Close()
	for _, h := range d.hosts {
		h.Close()
	}
	durable, _ := fs.Glob(os.DirFS(d.Home), "hosts/*/.roster-*/pid")
	if !d.Resumable || len(durable) == 0 {
		_ = os.RemoveAll(d.Home)
	}
}
