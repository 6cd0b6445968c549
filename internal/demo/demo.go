// Package demo serves the fleet of "roster --demo": a simulated cloud and SSH hosts on loopback.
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

// A Demo is a dozen instances in EC2 and GCE, with a config folder for reaching them.
type Demo struct {
	// Resumable makes Close keep Home if a host has a durable command, so that a later demo can collect the result.
	Resumable bool
	Cloud     *sandbox.Cloud
	// Home is a temporary folder that holds ConfigDir and the hosts' own folders.
	Home, ConfigDir string
	hosts           []*sandbox.Host
}

// gceProject is the project of the demo's GCE instances.
const gceProject = "acme-data"

// An instanceSpec describes one instance of the demo. An id that starts with "i-" is in EC2, and any other is in GCE.
type instanceSpec struct {
	id, name, zone, role string
	private, stopped     bool
}

var demoFleet = []instanceSpec{
	{id: "i-0a1b2c3d4e5f60001", name: "bastion", zone: "us-east-1a", role: "bastion"},
	{id: "i-0a1b2c3d4e5f60002", name: "web-1", zone: "us-east-1a", role: "web"},
	{id: "i-0a1b2c3d4e5f60003", name: "web-2", zone: "us-east-1b", role: "web"},
	{id: "i-0a1b2c3d4e5f60004", name: "web-3", zone: "us-east-1c", role: "web"},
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

var openSSLUpdate = sandbox.Update{Name: "openssl", From: "3.0.16-1", To: "3.0.17-1", Security: true}

// demoUpdates holds what "roster --demo patch" finds on the hosts of each role.
var demoUpdates = map[string][]sandbox.Update{
	"web": {
		{Name: "linux-image-6.1.0-40-cloud-amd64", To: "6.1.153-1", Security: true},
		{Name: "nginx", From: "1.22.1-8", To: "1.22.1-9"},
		openSSLUpdate,
	},
	"db":  {openSSLUpdate, {Name: "postgresql-15", From: "15.13-0", To: "15.14-0"}},
	"api": {openSSLUpdate},
}

// Enter starts the demo, and points the whole process at a temporary home directory.
// The temporary home keeps the cloud SDKs and the SSH code from using the user's own files.
func Enter() (*Demo, error) {
	cloud, err := sandbox.StartCloud()
	if err != nil {
		return nil, err
	}
	d := &Demo{Cloud: cloud}
	d.Home, err = os.MkdirTemp("", "roster-demo-")
	if err == nil {
		d.ConfigDir = filepath.Join(d.Home, "config")
		err = errors.Join(d.populate(), d.isolate())
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// isolate changes the process's environment so that it cannot lead to the user's credentials or to a real cloud.
func (d *Demo) isolate() (err error) {
	prefixes := []string{"AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "ROSTER_", "XDG_", "SSH_"}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(
		err,
		os.Setenv("HOME", d.Home),
		os.Setenv("AWS_EC2_METADATA_DISABLED", "true"),
		os.Setenv("GCE_METADATA_HOST", d.Cloud.Address()),
	)
}

// populate adds the instances to the cloud, starts an SSH host for each running instance, and writes the config.
func (d *Demo) populate() error {
	userKey := sandbox.NewKey()
	d.Cloud.Update(func(s *sandbox.State) { s.OSLogin[gceProject] = "sa_demo" })
	// localConfig holds the settings that differ on each run: the cloud's URL and the hosts' ports.
	localConfig := fmt.Sprintf("providers:\n  prod: {endpoint: %[1]q, id: demo, key: demo}\n"+
		"  data: {endpoint: %[1]q, service_account_private_key: ../google.json}\nhosts:\n", d.Cloud.URL())
	for i, spec := range demoFleet {
		launched := time.Date(2026, 1, 5+9*i, 9, 30, 0, 0, time.UTC)
		in := sandbox.Instance{Instance: spec.instance(launched)}
		if !spec.stopped {
			hostKey := sandbox.NewKey()
			host, err := d.startHost(spec, hostKey, userKey)
			if err != nil {
				return err
			}
			in.Host = host
			in.HostKeys = []string{hostKey.Authorized()}
			localConfig += fmt.Sprintf("  %q: {ssh_port: %d}\n", spec.id, host.Port())
		}
		d.Cloud.Add(in)
	}
	d.addBalancers()
	bundled, _ := fs.Sub(demoConfig, "config") // the name is a valid path
	return errors.Join(
		os.CopyFS(d.ConfigDir, bundled),
		os.Mkdir(filepath.Join(d.ConfigDir, "config.d"), 0o700),
		os.WriteFile(filepath.Join(d.ConfigDir, "config.d", "local.yaml"), []byte(localConfig), 0o600),
		os.WriteFile(filepath.Join(d.ConfigDir, "key"), userKey.PEM(""), 0o600),
		os.WriteFile(filepath.Join(d.ConfigDir, "google.json"), d.Cloud.ServiceAccountKey(gceProject), 0o600),
	)
}

// addBalancers puts the web hosts behind a load balancer, and the workers in an Auto Scaling group with none to spare.
func (d *Demo) addBalancers() {
	d.Cloud.AddPool(sandbox.Pool{
		Driver:  "ec2",
		Account: sandbox.DefaultAccount,
		Name:    "web",
		Place:   "us-east-1",
		VPC:     "vpc-us-east-1",
		Port:    80,
		Delay:   500 * time.Millisecond,
	})
	for _, spec := range demoFleet {
		if spec.role == "web" && !spec.stopped {
			d.Cloud.Join("web", spec.id, "", 8080)
		}
	}
	d.Cloud.AddScalingGroup(sandbox.ScalingGroup{
		Driver:  "ec2",
		Account: sandbox.DefaultAccount,
		Name:    "workers",
		Place:   "eu-west-1",
		MinSize: 2,
	})
}

// instance returns the instance as its cloud reports it.
func (spec instanceSpec) instance(launched time.Time) providers.Instance {
	in := providers.Instance{
		ID:        spec.id,
		Name:      spec.name,
		State:     providers.StateRunning,
		Zone:      spec.zone,
		PrivateIP: "127.0.0.1",
		PublicIP:  "127.0.0.1",
		Arch:      "x86_64",
		Launched:  launched.Format(time.RFC3339),
	}
	if strings.HasPrefix(spec.id, "i-") {
		in.Driver = "ec2"
		in.Account = sandbox.DefaultAccount
		in.Region = spec.zone[:len(spec.zone)-1]
		in.Type = "t3.small"
		in.Image = "ami-0de0de0de0de0de00"
		in.Network = "vpc-" + in.Region
		in.Subnet = "subnet-" + spec.zone
		in.Tags = map[string]string{"Role": spec.role}
		in.KeyName = "demo"
		in.SecurityGroups = []string{spec.role}
	} else {
		in.Driver = "gce"
		in.Account = gceProject
		in.Type = "e2-medium"
		in.Network = "default"
		in.Subnet = "default"
		in.Tags = map[string]string{"role": spec.role}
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
	}
	return in
}

// startHost starts an instance's SSH server, which accepts userKey.
func (d *Demo) startHost(spec instanceSpec, hostKey, userKey sandbox.Key) (*sandbox.Host, error) {
	h := &sandbox.Host{
		Name:      spec.name,
		Dir:       filepath.Join(d.Home, "hosts", spec.id),
		Key:       hostKey.Signer,
		Authorize: userKey.Accept(),
		Downtime:  time.Second,
	}
	h.Packages.Offer(demoUpdates[spec.role]...)
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	if err := h.Start(); err != nil {
		return nil, err
	}
	d.hosts = append(d.hosts, h)
	return h, nil
}

// Close stops the cloud and the hosts, and removes Home. See Resumable for the exception.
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
