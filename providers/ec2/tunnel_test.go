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
		Subject:        subject(),
		Kind:           "ssm",
		OpenAction:     "StartSession",
		Denied:         sandbox.Fault{Status: http.StatusBadRequest, Code: "AccessDeniedException"},
		Permission:     "ssm:StartSession",
		BulkBytes:      1200 << 10,
		Resumes:        true,
		SilentIfClosed: true,
	}.Run(t)
}

func TestInstanceConnectEndpoint(t *testing.T) {
	t.Parallel()
	providertest.Tunnel{
		Subject:    subject(),
		Kind:       "eice",
		OpenAction: "openTunnel",
		Denied:     sandbox.Fault{Status: http.StatusForbidden, Code: "AccessDeniedException"},
		Permission: "ec2-instance-connect:OpenTunnel",
		BulkBytes:  20 << 20,
	}.Run(t)
}

func TestEICEIgnoresStaleAddressFromRosterFile(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	stale := providers.Instance{
		ID:        "1000",
		Region:    f.Subject.Template.Region,
		Network:   f.Subject.Template.Network,
		PrivateIP: "10.9.9.9",
	}
	conn, err := f.Provider.(*account).eiceTunnel(stale, 22).Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if requests := f.Cloud.TakeRequests(); requests[len(requests)-1].Filter != f.Subject.Template.PrivateIP {
		t.Errorf("got %+v", requests)
	}
}

func TestSessionIDIsFoundInCLIOutput(t *testing.T) {
	for _, output := range []string{
		"\nStarting session with SessionId: alice@example.com-0a1\n",
		`Command '['session-manager-plugin', '{"SessionId": "alice@example.com-0a1", "TokenValue": "x"}']' returned 1`,
	} {
		if m := pluginSessionID.FindStringSubmatch(output); m == nil || m[1] != "alice@example.com-0a1" {
			t.Errorf("got %q from %s", m, output)
		}
	}
}

// A paced caller retries throttled calls itself. For any other caller, PushKey must retry.
func TestThrottledKeyPushIsRetriedUnlessPaced(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	pusher := f.Provider.(providers.KeyPusher)
	throttled := sandbox.Fault{Status: http.StatusBadRequest, Code: "ThrottlingException"}
	for ctx, want := range map[context.Context]error{
		t.Context():             nil,
		paced.Mark(t.Context()): providers.ErrThrottled,
	} {
		var calls atomic.Int32
		f.Fail("SendSSHPublicKey", throttled, func(sandbox.Request) bool { return calls.Add(1) == 1 })
		in := providers.Instance{ID: "i-0123456789", Region: f.Subject.Template.Region}
		if err := pusher.PushKey(ctx, in, "alice", sandbox.NewKey().Authorized()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestFailedTerminationNamesTheSession(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 1)
	f.Fail("TerminateSession", sandbox.Fault{Stall: true}, providertest.Always)
	err := f.Provider.(*account).loginAPI(f.Subject.Template.Region).terminate("alice-01")
	if err == nil || !strings.Contains(err.Error(), "alice-01 stays open") || len(f.Cloud.TakeRequests()) != 1 {
		t.Errorf("got %v", err)
	}
}
