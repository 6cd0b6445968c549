package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/cloudresourcemanager/v3"

	"github.com/cloudroster/roster/providers"
)

// An organization is a providers.Directory of the active projects beneath some parents.
type organization struct {
	*session
	// parents are each organizations/N or folders/N.
	parents []string
	// named are the projects that the config lists besides.
	named []string
	// members holds a *project for each id in use.
	members sync.Map
}

// A listedProject is what Resource Manager says of one.
type listedProject struct {
	number, name string
	// named is set if the config lists it too.
	named bool
}

var (
	number = regexp.MustCompile(`^\d+$`)
	// Apps Script makes a project for each script. They have no instances, and can outnumber the real ones.
	appsScript = regexp.MustCompile(`^sys-\d{26}$`)
)

func parentsOf(o settings) (parents []string, err error) {
	add := func(kind, id string) {
		bare := strings.TrimPrefix(id, kind)
		if !number.MatchString(bare) {
			err = configError(fmt.Sprintf("%q is not the id of an organization or a folder", id), "write its number, not its name")
		}
		parents = append(parents, kind+bare)
	}
	if o.Organization != "" {
		add("organizations/", o.Organization)
	}
	for _, id := range o.Folders {
		add("folders/", id)
	}
	return parents, err
}

// List implements providers.Provider, for a caller that does not know of directories.
func (*organization) List(context.Context, providers.Query) ([]providers.Instance, error) {
	return nil, errors.New("an organization has no instances of its own; list each of its Accounts")
}

// Account implements providers.Directory.
func (o *organization) Account(id string) (providers.Account, error) {
	if !placeName.MatchString(id) {
		return providers.Account{}, fmt.Errorf("%q is not the id of a project", id)
	}
	return o.member(id).account(), nil
}

func (o *organization) member(id string) *project {
	known, _ := o.members.LoadOrStore(id, &project{session: o.session, id: id})
	return known.(*project)
}

// Accounts implements providers.Directory.
func (o *organization) Accounts(ctx context.Context) ([]providers.Account, error) {
	found, err := o.walk(ctx)
	if err != nil {
		return nil, err
	}
	known := slices.Clone(o.options.Projects)
	for _, p := range found {
		known = append(known, p.ProjectId, p.DisplayName, lastSegment(p.Name))
	}
	if err := o.options.ExcludeAccounts.CheckSpelling("exclude_accounts", known); err != nil {
		return nil, err
	}
	ids := slices.Clone(o.named)
	for _, p := range found {
		id := p.ProjectId
		if o.options.ExcludeAccounts.Match(id, p.DisplayName, lastSegment(p.Name)) {
			ids = slices.DeleteFunc(ids, func(named string) bool { return named == id })
			continue
		}
		if cmp.Or(p.State, "ACTIVE") != "ACTIVE" || appsScript.MatchString(id) {
			continue
		}
		o.member(id).listed.Store(&listedProject{lastSegment(p.Name), p.DisplayName, slices.Contains(o.named, id)})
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

// walk lists the projects level by level. A search would take fewer requests, but may miss a new project.
func (o *organization) walk(ctx context.Context) (projects []*cloudresourcemanager.Project, _ error) {
	service, err := cloudresourcemanager.NewService(ctx, o.otherOptions()...)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for level := o.parents; len(level) > 0; {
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

// children are what is directly in one parent.
type children struct {
	projects []*cloudresourcemanager.Project
	folders  []string
}

func (c *children) list(ctx context.Context, service *cloudresourcemanager.Service, parent string) error {
	err := eachPage(func(token string) (string, error) {
		page, err := call(ctx, "resourcemanager.projects.list", func() (*cloudresourcemanager.ListProjectsResponse, error) {
			return service.Projects.List().Parent(parent).PageToken(token).Context(ctx).Do()
		})
		if err != nil {
			return "", err
		}
		c.projects = append(c.projects, page.Projects...)
		return page.NextPageToken, nil
	})
	if err == nil {
		err = eachPage(func(token string) (string, error) {
			page, err := call(ctx, "resourcemanager.folders.list", func() (*cloudresourcemanager.ListFoldersResponse, error) {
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
	if cloud, ok := errors.AsType[*providers.Error](err); ok && errors.Is(err, errNotFound) {
		cloud.Hint = "check its number"
	} else if ok && errors.Is(err, providers.ErrDenied) { // Google gives this answer too for a folder that does not exist
		cloud.Hint += ", or check the number"
	}
	if err != nil {
		return fmt.Errorf("%s: %w", parent, err)
	}
	return nil
}
