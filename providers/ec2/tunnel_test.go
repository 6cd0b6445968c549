package ec2

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestSessionManager(t *testing.T) {
	t.Parallel()
	providertest.Tunnel{
		Subject: subject(), Kind: "ssm", Start: "StartSession", Bulk: 1200 << 10, Resumes: true,
		Refusal: sandbox.Fault{Status: http.StatusBadRequest, Code: "AccessDeniedException"}, Permission: "ssm:StartSession",
	}.Run(t)
}

func TestInstanceConnectEndpoint(t *testing.T) {
	t.Parallel()
	providertest.Tunnel{
		Subject: subject(), Kind: "eice", Start: "openTunnel", Bulk: 20 << 20,
		Refusal: sandbox.Fault{Status: http.StatusForbidden, Code: "AccessDeniedException"}, Permission: "ec2-instance-connect:OpenTunnel",
	}.Run(t)
}

func TestAnEndpointIsNotGivenAnAddressFromARosterFile(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	stale := providers.Instance{ID: "1000", Region: f.Like.Region, Network: f.Like.Network, PrivateIP: "10.9.9.9"}
	conn, err := f.Provider.(*account).endpointTunnel(stale, 22).Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if requests := f.Cloud.TakeRequests(); requests[len(requests)-1].Filter != f.Like.PrivateIP {
		t.Errorf("got %+v", requests)
	}
}

func TestAVendorsSessionIsFoundInWhatItPrinted(t *testing.T) {
	for _, printed := range []string{
		"\nStarting session with SessionId: alice@example.com-0a1\n",
		`Command '['session-manager-plugin', '{"SessionId": "alice@example.com-0a1", "TokenValue": "x"}']' returned 1`,
	} {
		if m := pluginSession.FindStringSubmatch(printed); m == nil || m[1] != "alice@example.com-0a1" {
			t.Errorf("got %q from %s", m, printed)
		}
	}
}

// A caller that has no pacer still gets its key through.
func TestAThrottledPushIsRetriedUnlessItIsPaced(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	for ctx, want := range map[context.Context]error{t.Context(): nil, paced.Mark(t.Context()): providers.ErrThrottled} {
		var calls atomic.Int32
		f.Cloud.Update(func(s *sandbox.State) {
			s.Fault = func(r sandbox.Request) *sandbox.Fault {
				if r.Action == "SendSSHPublicKey" && calls.Add(1) == 1 {
					return &sandbox.Fault{Status: http.StatusBadRequest, Code: "ThrottlingException"}
				}
				return nil
			}
		})
		in := providers.Instance{ID: "i-0123456789", Region: f.Like.Region}
		if err := f.Provider.(providers.KeyPusher).PushKey(ctx, in, "alice", sandbox.NewKey().Authorized()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestASessionThatCannotBeEndedIsNamed(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	f.Cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault { return &sandbox.Fault{Stall: r.Action == "TerminateSession"} }
	})
	err := f.Provider.(*account).services(f.Like.Region).end("alice-01")
	if err == nil || !strings.Contains(err.Error(), "alice-01 stays open") || len(f.Cloud.TakeRequests()) != 1 {
		t.Errorf("got %v", err)
	}
}
