package gce

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/cloudresourcemanager/v3"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// An organization is a providers.Directory of the active projects under an organization or some folders.
type organization struct {
	session *session
	// parents are resource names, each of the form organizations/N or folders/N.
	parents []string
	// configuredProjects are the projects that the config names in addition to the parents.
	configuredProjects []string
	// members holds each project by its id.
	members lazy.Map[*project]
}

// A membership describes a project that Resource Manager listed under a parent.
type membership struct {
	number      string
	displayName string
	// inConfig is set if the config also names the project.
	inConfig bool
}

var (
	numericID = regexp.MustCompile(`^\d+$`)
	// Apps Script makes a project for each script. Those projects have no instances, and can outnumber the real ones.
	appsScriptProject = regexp.MustCompile(`^sys-\d{26}$`)
)

// parentsOf returns the resource names of the organization and the folders in s.
func parentsOf(s settings) (parents []string, err error) {
	add := func(prefix, id string) {
		number := strings.TrimPrefix(id, prefix)
		if !numericID.MatchString(number) {
			err = providers.ConfigError(fmt.Sprintf("%q is not the id of an organization or a folder", id),
				"write its number, not its name")
		}
		parents = append(parents, prefix+number)
	}
	if s.Organization != "" {
		add("organizations/", s.Organization)
	}
	for _, id := range s.Folders {
		add("folders/", id)
	}
	return parents, err
}

// List implements providers.Provider. It always fails, because callers must list each account of a directory.
func (*organization) List(context.Context, providers.Query) ([]providers.Instance, error) {
	return nil, errors.New("an organization has no instances of its own; list each of its Accounts")
}

// Account implements providers.Directory.
func (o *organization) Account(id string) (providers.Account, error) {
	if !pathSegment.MatchString(id) {
		return providers.Account{}, fmt.Errorf("%q is not the id of a project", id)
	}
	return o.member(id).account(), nil
}

func (o *organization) member(id string) *project {
	return o.members.Get(id, func() *project { return &project{session: o.session, id: id} })
}

// Accounts implements providers.Directory.
func (o *organization) Accounts(ctx context.Context) ([]providers.Account, error) {
	found, err := o.listProjects(ctx)
	if err != nil {
		return nil, err
	}
	exclude := o.session.settings.ExcludeAccounts
	idsAndNames := slices.Clone(o.session.settings.Projects)
	for _, p := range found {
		idsAndNames = append(idsAndNames, p.ProjectId, p.DisplayName, lastSegment(p.Name))
	}
	if err := exclude.CheckSpelling("exclude_accounts", idsAndNames); err != nil {
		return nil, err
	}

	ids := slices.Clone(o.configuredProjects)
	for _, p := range found {
		id := p.ProjectId
		number := lastSegment(p.Name)
		if exclude.Match(id, p.DisplayName, number) {
			ids = slices.DeleteFunc(ids, func(other string) bool { return other == id })
			continue
		}
		isActive := p.State == "" || p.State == "ACTIVE"
		if !isActive || appsScriptProject.MatchString(id) {
			continue
		}
		o.member(id).membership.Store(&membership{
			number:      number,
			displayName: p.DisplayName,
			inConfig:    slices.Contains(o.configuredProjects, id),
		})
		ids = append(ids, id)
	}
	var accounts []providers.Account
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		account, err := o.Account(id)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// listProjects lists the projects under o.parents, one level of folders at a time.
// A search would take fewer requests, but may miss a new project.
func (o *organization) listProjects(ctx context.Context) (projects []*cloudresourcemanager.Project, _ error) {
	service, err := cloudresourcemanager.NewService(ctx, o.session.clientOptions()...)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	level := o.parents
	for len(level) > 0 {
		found := make([]children, len(level))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(2) // the quota is ten requests a second
		for i, parent := range level {
			if !seen[parent] {
				seen[parent] = true
				group.Go(func() error { return found[i].list(ctx, service, parent) })
			}
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		level = nil
		for _, c := range found {
			projects = append(projects, c.projects...)
			level = append(level, c.folders...)
		}
	}
	return projects, nil
}

// children are the projects and folders directly under one parent.
type children struct {
	projects []*cloudresourcemanager.Project
	folders  []string
}

func (c *children) list(ctx context.Context, service *cloudresourcemanager.Service, parent string) error {
	if err := c.listProjects(ctx, service, parent); err != nil {
		return explainParent(err, parent)
	}
	if err := c.listFolders(ctx, service, parent); err != nil {
		return explainParent(err, parent)
	}
	return nil
}

func (c *children) listProjects(ctx context.Context, service *cloudresourcemanager.Service, parent string) error {
	const permission = "resourcemanager.projects.list"
	return eachPage(func(token string) (string, error) {
		page, err := callAPI(ctx, permission, func() (*cloudresourcemanager.ListProjectsResponse, error) {
			return service.Projects.List().Parent(parent).PageToken(token).Context(ctx).Do()
		})
		if err != nil {
			return "", err
		}
		c.projects = append(c.projects, page.Projects...)
		return page.NextPageToken, nil
	})
}

func (c *children) listFolders(ctx context.Context, service *cloudresourcemanager.Service, parent string) error {
	const permission = "resourcemanager.folders.list"
	return eachPage(func(token string) (string, error) {
		page, err := callAPI(ctx, permission, func() (*cloudresourcemanager.ListFoldersResponse, error) {
			return service.Folders.List().Parent(parent).PageToken(token).Context(ctx).Do()
		})
		if err != nil {
			return "", err
		}
		for _, folder := range page.Folders {
			c.folders = append(c.folders, folder.Name)
		}
		return page.NextPageToken, nil
	})
}

// explainParent names the parent in an error from listing it, and adjusts the hint.
func explainParent(err error, parent string) error {
	if e, ok := errors.AsType[*providers.Error](err); ok {
		switch {
		case errors.Is(err, errNotFound):
			e.Hint = "check its number"
		case errors.Is(err, providers.ErrDenied): // Google also denies access to a folder that does not exist
			e.Hint += ", or check the number"
		}
	}
	return fmt.Errorf("%s: %w", parent, err)
}
