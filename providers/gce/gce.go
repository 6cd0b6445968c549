// Package gce lists Google Compute Engine instances.
//
// [Open] returns one account for each project. Their providers also implement
// UserFinder, LoginAdviser, HostKeyPublisher and Tunneler from package providers.
package gce

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/providers"
)

// Options say which projects to list, and with what credentials. The zero
// value uses the application default credentials and their project.
type Options struct {
	Projects []string
	// Zones limits the listing. With none, every zone is listed.
	Zones []string
	// KeyFile is a service account's key, as JSON or as PEM. PEM needs Email.
	KeyFile, Email string
	// Endpoint replaces the API's scheme and host.
	Endpoint string
}

// placeName keeps a project or zone from changing the URL that it is put in.
var placeName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)

// Open prepares the projects that o describes. It makes no API call.
func Open(ctx context.Context, o Options) ([]providers.Account, error) {
	s, err := newSession(o)
	if err != nil {
		return nil, err
	}
	projects := slices.Clone(o.Projects)
	if len(projects) == 0 {
		id, _ := s.creds.ProjectID(ctx) // an error leaves it empty, which is reported below
		quota, _ := s.creds.QuotaProjectID(ctx)
		id = cmp.Or(os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT"), id, quota)
		if id == "" {
			return nil, configError("no GCP project is set", "set projects in the provider, or GOOGLE_CLOUD_PROJECT")
		}
		projects = []string{id}
	}
	for _, name := range slices.Concat(projects, o.Zones) {
		if !placeName.MatchString(name) {
			return nil, configError(fmt.Sprintf("%q is not a project id or zone", name), "write several as a list: [a, b]")
		}
	}
	slices.Sort(projects)
	zones := slices.Compact(slices.Sorted(slices.Values(o.Zones)))
	var accounts []providers.Account
	for _, id := range slices.Compact(projects) {
		accounts = append(accounts, providers.Account{Name: id, ID: id, Provider: &project{session: s, id: id, zones: zones}})
	}
	return accounts, nil
}

// A project is the provider for one GCP project.
type project struct {
	*session
	id      string
	zones   []string
	osLogin lazy[bool]
}

// Driver returns the "gce" driver.
func Driver() providers.Driver {
	return providers.Driver{
		Name: "gce",
		Keys: []providers.Key{
			{Name: "projects", List: true}, {Name: "project"}, {Name: "zones", List: true}, {Name: "endpoint"},
			{Name: "service_account_private_key", Path: true}, {Name: "service_account_email_address"},
		},
		Open: func(ctx context.Context, c providers.Config) ([]providers.Account, error) {
			o := Options{
				Projects: slices.Concat(c.Values["projects"], c.Values["project"]),
				KeyFile:  c.Get("service_account_private_key"),
				Email:    c.Get("service_account_email_address"),
				Endpoint: c.Endpoint(),
			}
			if zones := c.Values["zones"]; len(zones) > 0 {
				o.Zones = slices.Concat(zones, c.Locations)
			}
			return Open(ctx, o)
		},
		Ambient: ambient,
		Setup:   "gcloud auth application-default login",
		Tunnels: []providers.TunnelKind{{Name: "iap", ByName: true}},
		// An id is a random 64-bit number. None is reserved, because names often end in a date.
		IDs: providers.IDShape{Digits: "0123456789", MinLength: 10},
	}
}

func ambient() bool {
	home, _ := os.UserHomeDir()
	_, err := os.Stat(filepath.Join(home, ".config", "gcloud", "application_default_credentials.json"))
	return err == nil || os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != "" || os.Getenv("GOOGLE_CLOUD_PROJECT") != ""
}
