package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"cloud.google.com/go/compute/metadata"
	"google.golang.org/api/oauth2/v2"

	"github.com/cloudroster/roster/providers"
)

// callerEmail returns the e-mail address of the account that the credentials belong to.
func (s *session) callerEmail(ctx context.Context) (string, error) {
	return s.email.Get(ctx, func() (string, error) { return s.lookUpEmail(ctx) })
}

func (s *session) lookUpEmail(ctx context.Context) (string, error) {
	var file struct {
		Email         string `json:"client_email"`
		Impersonation string `json:"service_account_impersonation_url"`
	}
	_ = json.Unmarshal(s.creds.JSON(), &file) // PEM keys and the metadata server have no file
	impersonated := strings.TrimSuffix(lastSegment(file.Impersonation), ":generateAccessToken")
	if email := cmp.Or(impersonated, file.Email, s.settings.Email); email != "" {
		return email, nil
	}
	if s.creds.JSON() == nil {
		return metadata.EmailWithContext(ctx, "default")
	}
	service, err := oauth2.NewService(ctx, s.clientOptions()...)
	if err != nil {
		return "", err
	}
	info, err := callAPI(ctx, "the userinfo.email scope", func() (*oauth2.Userinfo, error) {
		return service.Userinfo.Get().Context(ctx).Do()
	})
	// The same token has just listed the instances, so it is valid, and only lacks the scope.
	if errors.Is(err, errUnauthorized) {
		return "", &providers.Error{
			Message: "the token does not name its account",
			Hint:    "log in again with the scope userinfo.email",
			Kind:    providers.ErrDenied,
		}
	}
	if err != nil {
		return "", err
	}
	return info.Email, nil
}

// Identity implements providers.Identifier.
func (p *project) Identity(ctx context.Context) (string, error) {
	if _, err := p.session.token(ctx, false); err != nil {
		return "", err
	}
	email, err := p.session.callerEmail(ctx)
	if errors.Is(err, providers.ErrDenied) {
		return "a token that does not say whose it is", nil
	}
	return email, err
}
