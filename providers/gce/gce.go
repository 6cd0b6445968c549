// Package gce lists and drains Google Compute Engine instances.
//
// [Driver] opens one account for each project, or a [providers.Directory] for an organization or folders. Each
// project's provider implements all the other optional interfaces of package providers, except Regional and KeyPusher.
package gce

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/watch"
)

// settings say which projects to list, and with what credentials. The zero
// value uses the application default credentials and their project.
type settings struct {
	Projects []string
	// Organization and Folders are numeric ids. They add every active project under them.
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
	// DrainMargin is how long to wait beyond a backend service's draining timeout.
	DrainMargin string
}

// open returns the accounts that s describes. It makes no API call.
func open(ctx context.Context, s settings) ([]providers.Account, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	parents, _ := parentsOf(s) // check has already reported any error
	session, err := newSession(ctx, s)
	if err != nil {
		return nil, err
	}
	projects := slices.Compact(slices.Sorted(slices.Values(s.Projects)))
	if len(projects) == 0 && len(parents) == 0 {
		id, err := session.defaultProject(ctx)
		if err != nil {
			return nil, err
		}
		if err := checkPathSegments(id); err != nil {
			return nil, err
		}
		projects = []string{id}
		if err := s.ExcludeAccounts.CheckSpelling("exclude_accounts", projects); err != nil {
			return nil, err
		}
	}
	projects = slices.DeleteFunc(projects, func(id string) bool { return s.ExcludeAccounts.Match(id) })
	if len(parents) > 0 {
		directory := &organization{
			session:            session,
			parents:            parents,
			configuredProjects: projects,
		}
		return []providers.Account{{Provider: directory}}, nil
	}
	var accounts []providers.Account
	for _, id := range projects {
		p := &project{session: session, id: id}
		accounts = append(accounts, p.account())
	}
	return accounts, nil
}

// defaultProject returns the project to list when the config names none.
func (s *session) defaultProject(ctx context.Context) (string, error) {
	if id := cmp.Or(os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT")); id != "" {
		return id, nil
	}
	id, _ := s.creds.ProjectID(ctx) // an error leaves it empty
	if id := cmp.Or(id, s.quotaProject); id != "" {
		return id, nil
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "", providers.ConfigError("no GCP project is set", "set projects in the provider, or GOOGLE_CLOUD_PROJECT")
}

// A project is the provider for one GCP project.
type project struct {
	session *session
	id      string
	// membership is set if the project was found in an organization or a folder.
	membership atomic.Pointer[membership]
	// osLogin caches whether the project's metadata enables OS Login.
	osLogin lazy.Value[bool]
	// watched holds the members of each instance group, and of each backend service with one list of backends.
	watched lazy.Map[*watch.Value[memberHealth]]
}

func (p *project) account() providers.Account {
	return providers.Account{
		Name:     p.id,
		ID:       p.id,
		Provider: p,
	}
}
