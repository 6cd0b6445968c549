package ec2

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

func TestARefusalIsRememberedOnlyForSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		cached := cacheCredentials(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			calls++
			if calls == 1 {
				return aws.Credentials{}, &smithy.GenericAPIError{Code: "UnauthorizedException"}
			}
			return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b"}, nil
		}))
		for _, wait := range []time.Duration{0, time.Second, time.Minute} {
			time.Sleep(wait)
			if _, err := cached.Retrieve(t.Context()); (err == nil) != (wait == time.Minute) {
				t.Errorf("after %s: got %v in %d calls", wait, err, calls)
			}
		}
	})
}

func TestAnMFACodeThatCannotBeReadNamesTheDuration(t *testing.T) {
	device := &mfaDevice{prompt: func(string) (string, error) { return "", io.EOF }}
	if _, err := device.code(); !errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "duration_seconds") {
		t.Errorf("got %v", err)
	}
}

// openWithRole returns the account of a role, and a cloud that refuses every call in some regions.
func openWithRole(t *testing.T, s settings, refusedRegions string) (*account, *sandbox.Cloud) {
	cloud := subject().Start(t, 1).Cloud
	cloud.Update(func(state *sandbox.State) {
		state.Fault = func(r sandbox.Request) *sandbox.Fault {
			if strings.HasPrefix(r.Place, refusedRegions) {
				return &sandbox.Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
			}
			return nil
		}
	})
	s.Regions = []string{"all"}
	s.AccessKeyID = "a"
	s.SecretAccessKey = relay.SecretKey
	s.Endpoint = cloud.URL()
	s.RoleARNs = []string{"arn:aws:iam::" + sandbox.DefaultAccount + ":role/ops"}
	accounts, err := open(t.Context(), new(configCache), s)
	if err != nil {
		t.Fatal(err)
	}
	return accounts[0].Provider.(*account), cloud
}

func TestRegionsAreAskedForWhereTheCallIsAllowed(t *testing.T) {
	tests := []struct {
		name, sdkRegion, refused string
		excluded                 providers.Globs
	}{
		{name: "the role's account has not opted in", sdkRegion: "af-south-1", refused: "af-"},
		{name: "a policy denies the excluded regions", refused: "us-", excluded: providers.Globs{"us-*"}},
	}
	for _, test := range tests {
		t.Setenv("AWS_REGION", test.sdkRegion)
		a, cloud := openWithRole(t, settings{ExcludeRegions: test.excluded, RoleSessionName: "ann"}, test.refused)
		regions, err := a.Regions(t.Context())
		if err != nil || !slices.Equal(regions, []string{"eu-west-1"}) {
			t.Errorf("%s: got %q and %v", test.name, regions, err)
		}
		if first := cloud.TakeRequests()[0]; first.SessionName != "ann" {
			t.Errorf("%s: the first request was %+v", test.name, first)
		}
	}
}

func TestTheCLIGetsFreshCredentialsOnlyWithItsToken(t *testing.T) {
	a, cloud := openWithRole(t, settings{}, "none")
	cloud.Update(func(s *sandbox.State) { s.FastClock = true })
	variables, err := a.credentialsForCLI(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, url, _ := strings.Cut(variables[0], "AWS_CONTAINER_CREDENTIALS_FULL_URI=")
	_, token, _ := strings.Cut(variables[1], "AWS_CONTAINER_AUTHORIZATION_TOKEN=")
	cloud.PassHour()
	for authorization, wantCredentials := range map[string]bool{token: true, "": false, "guess": false} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		request.Header.Set("Authorization", authorization)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if strings.Contains(string(body), `"Token":"sandbox-session-1"`) != wantCredentials {
			t.Errorf("with %q: got %s", authorization, body)
		}
	}
}
