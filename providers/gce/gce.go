// Package gce lists Google Compute Engine instances.
//
// [Open] returns one account for each project, or a Directory for an organization or folders. The projects'
// providers implement every other optional interface of package providers but Regional and KeyPusher.
package gce

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/lazy"
	"github.com/cloudroster/roster/providers"
)

// Options say which projects to list, and with what credentials. The zero
// value uses the application default credentials and their project.
type Options struct {
	Projects []string
	// Organization and Folders are numeric ids. They add every active project beneath them.
	Organization string
	Folders      []string
	// ExcludeAccounts match a project's id or name, and ExcludeRegions a region.
	ExcludeAccounts, ExcludeRegions providers.Globs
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
	if err := cmp.Or(o.ExcludeAccounts.Check(), o.ExcludeRegions.Check()); err != nil {
		return nil, err
	}
	parents, err := parentsOf(o)
	if err != nil {
		return nil, err
	}
	s, err := newSession(ctx, o)
	if err != nil {
		return nil, err
	}
	projects := slices.Compact(slices.Sorted(slices.Values(o.Projects)))
	if len(projects)+len(parents) == 0 {
		id, err := s.defaultProject(ctx)
		if err != nil {
			return nil, err
		}
		projects = []string{id}
	}
	for _, name := range slices.Concat(projects, o.Zones) {
		if !placeName.MatchString(name) {
			return nil, configError(fmt.Sprintf("%q is not a project id or zone", name), "write several as a list: [a, b]")
		}
	}
	projects = slices.DeleteFunc(projects, func(id string) bool { return o.ExcludeAccounts.Match(id) })
	if len(parents) > 0 {
		return []providers.Account{{Provider: &organization{session: s, parents: parents, named: projects}}}, nil
	}
	var accounts []providers.Account
	for _, id := range projects {
		accounts = append(accounts, (&project{session: s, id: id}).account())
	}
	return accounts, nil
}

func (s *session) defaultProject(ctx context.Context) (string, error) {
	if id := cmp.Or(os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT")); id != "" {
		return id, nil
	}
	id, _ := s.creds.ProjectID(ctx) // an error leaves it empty
	if id := cmp.Or(id, s.quotaProject); id != "" {
		return id, nil
	}
	return "", cmp.Or(ctx.Err(), configError("no GCP project is set", "set projects in the provider, or GOOGLE_CLOUD_PROJECT"))
}

// A project is the provider for one GCP project.
type project struct {
	*session
	id string
	// listed is what an organization says of it, if it was found in one.
	listed  atomic.Pointer[listedProject]
	osLogin lazy.Value[bool]
}

func (p *project) account() providers.Account {
	return providers.Account{Name: p.id, ID: p.id, Provider: p}
}

// Driver returns the "gce" driver.
func Driver() providers.Driver {
	return providers.Driver{
		Name: "gce",
		Keys: []providers.Key{
			{Name: "projects", List: true}, {Name: "project"}, {Name: "zones", List: true}, {Name: "endpoint"},
			{Name: "organization"}, {Name: "folders", List: true}, {Name: "exclude_accounts", List: true}, {Name: "exclude_regions", List: true},
			{Name: "service_account_private_key", Path: true}, {Name: "service_account_email_address"},
		},
		Open: func(ctx context.Context, c providers.Config) ([]providers.Account, error) {
			o := Options{
				Projects: slices.Concat(c.Values["projects"], c.Values["project"]),
				KeyFile:  c.Get("service_account_private_key"),
				Email:    c.Get("service_account_email_address"),
				Endpoint: c.Endpoint(),

				Organization:    c.Get("organization"),
				Folders:         c.Values["folders"],
				ExcludeAccounts: c.Values["exclude_accounts"],
				ExcludeRegions:  c.Values["exclude_regions"],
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
	return gcloudCredentials() != "" || os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != "" || os.Getenv("GOOGLE_CLOUD_PROJECT") != ""
}
