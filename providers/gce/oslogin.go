package gce

import (
	"context"
	"errors"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/oslogin/v1"

	"github.com/cloudroster/roster/providers"
)

// Users implements providers.UserFinder for the instances that use OS Login.
func (p *project) Users(ctx context.Context, instances []providers.Instance) (map[string]providers.Login, error) {
	var ids []string
	for _, in := range instances {
		enabled, err := p.usesOSLogin(ctx, in)
		if err != nil {
			return nil, err
		}
		if enabled {
			ids = append(ids, in.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	login, err := p.posixLogin(ctx)
	if err != nil || login.User == "" {
		return nil, err
	}
	logins := make(map[string]providers.Login, len(ids))
	for _, id := range ids {
		logins[id] = login
	}
	return logins, nil
}

// LoginAdvice implements providers.LoginAdviser.
func (p *project) LoginAdvice(ctx context.Context, in providers.Instance) string {
	if enabled, err := p.usesOSLogin(ctx, in); err != nil || !enabled {
		return ""
	}
	return "the instance uses OS Login, which ignores metadata keys: " +
		"leave ssh_username unset, and add your key with gcloud compute os-login ssh-keys add"
}

func (p *project) usesOSLogin(ctx context.Context, in providers.Instance) (bool, error) {
	if in.Platform == "windows" { // its guest agent has no OS Login
		return false, nil
	}
	if in.ManagedLogin != nil {
		return *in.ManagedLogin, nil
	}
	return p.osLogin.Get(ctx, func() (bool, error) {
		client, err := compute.NewProjectsRESTClient(ctx, p.session.computeOptions(ctx)...)
		if err != nil {
			return false, err
		}
		project, err := callAPI(ctx, "compute.projects.get", func() (*computepb.Project, error) {
			return client.Get(ctx, &computepb.GetProjectRequest{Project: p.id})
		})
		enabled := osLoginSetting(project.GetCommonInstanceMetadata())
		return enabled != nil && *enabled, err
	})
}

// posixLogin looks up the caller's user name in OS Login. An administrator can change the name, so it cannot be
// derived from the e-mail address.
func (p *project) posixLogin(ctx context.Context) (providers.Login, error) {
	email, err := p.session.callerEmail(ctx)
	if err != nil {
		return providers.Login{}, err
	}
	service, err := oslogin.NewService(ctx, p.session.clientOptions()...)
	if err != nil {
		return providers.Login{}, err
	}
	profile, err := callAPI(ctx, "roles/compute.osLogin", func() (*oslogin.LoginProfile, error) {
		return service.Users.GetLoginProfile("users/" + email).ProjectId(p.id).Context(ctx).Do()
	})
	if errors.Is(err, errNotFound) {
		return providers.Login{}, nil // there is no profile until a key is added
	}
	if err != nil {
		return providers.Login{}, err
	}
	login := providers.Login{Basis: "OS Login profile of " + email}
	for _, account := range profile.PosixAccounts {
		if account.Primary || login.User == "" {
			login.User = account.Username
		}
	}
	return login, nil
}
