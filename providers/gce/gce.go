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
	"strings"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// settings say which projects to list, and with what credentials. The zero
// value uses the application default credentials and their project.
type settings struct {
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
func open(ctx context.Context, o settings) ([]providers.Account, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	parents, _ := parentsOf(o) // they have been checked
	s, err := newSession(ctx, o)
	if err != nil {
		return nil, err
	}
	projects := slices.Compact(slices.Sorted(slices.Values(o.Projects)))
	if len(projects)+len(parents) == 0 {
		id, err := s.defaultProject(ctx)
		if err := cmp.Or(err, checkPlaces(id)); err != nil {
			return nil, err
		}
		projects = []string{id}
		if err := o.ExcludeAccounts.CheckSpelling("exclude_accounts", projects); err != nil {
			return nil, err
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

// check finds the mistakes that the options show by themselves.
func (o settings) check() error {
	_, err := parentsOf(o)
	return cmp.Or(err, checkPlaces(slices.Concat(o.Projects, o.Zones)...), o.checkExcludes())
}

var (
	resourceName = regexp.MustCompile(`^(projects|folders|organizations)/`)
	zoneName     = regexp.MustCompile(`^[a-z]+-[a-z]+\d+-[a-z]$`)
)

// checkExcludes refuses an entry that could match nothing, since its writer believes that those hosts are spared.
func (o settings) checkExcludes() error {
	if i := slices.IndexFunc(o.ExcludeAccounts, resourceName.MatchString); i >= 0 {
		return configError(fmt.Sprintf("exclude_accounts %q would match no project", o.ExcludeAccounts[i]), "write a project's id or name alone")
	}
	if i := slices.IndexFunc(o.ExcludeRegions, zoneName.MatchString); i >= 0 {
		return configError(fmt.Sprintf("exclude_regions %q is a zone", o.ExcludeRegions[i]), "write its region, or leave the zone out with only")
	}
	return cmp.Or(o.ExcludeAccounts.Check(), o.ExcludeRegions.Check(), o.checkExcludedProjects(), o.checkExcludedRegions())
}

// checkExcludedProjects refuses an entry that matches none of a fixed list of projects.
func (o settings) checkExcludedProjects() error {
	if len(o.Projects) == 0 || len(o.Folders) > 0 || o.Organization != "" {
		return nil
	}
	return o.ExcludeAccounts.MustMatch("exclude_accounts", o.Projects,
		"without organization or folders, write the id of one of this provider's projects")
}

// areas are what the names of Google's regions start with.
var areas = strings.Fields("africa asia australia europe me northamerica southamerica us")

func (o settings) checkExcludedRegions() error {
	if len(o.ExcludeRegions) == 0 {
		return nil
	}
	regions := providers.RegionNames(areas, "")
	for _, zone := range o.Zones {
		regions = append(regions, regionOf(zone))
	}
	return o.ExcludeRegions.MustMatch("exclude_regions", regions, "write a region such as us-east1, or a glob such as asia-*")
}

func checkPlaces(names ...string) error {
	for _, name := range names {
		if !placeName.MatchString(name) {
			return configError(fmt.Sprintf("%q is not a project id or zone", name), "write several as a list: [a, b]")
		}
	}
	return nil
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
