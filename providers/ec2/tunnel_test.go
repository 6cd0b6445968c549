package ec2

import (
	"net/http"
	"testing"

	"github.com/cloudroster/roster/internal/conformance"
	"github.com/cloudroster/roster/internal/sandbox"
	"github.com/cloudroster/roster/providers"
)

func TestSessionManager(t *testing.T) {
	conformance.Tunnel{
		Subject: subject(), Kind: "ssm", Start: "StartSession", Bulk: 1200 << 10, Resumes: true,
		Refusal: sandbox.Fault{Status: http.StatusBadRequest, Code: "AccessDeniedException"}, Permission: "ssm:StartSession",
	}.Run(t)
}

func TestInstanceConnectEndpoint(t *testing.T) {
	conformance.Tunnel{
		Subject: subject(), Kind: "eice", Start: "openTunnel", Bulk: 20 << 20,
		Refusal: sandbox.Fault{Status: http.StatusForbidden, Code: "AccessDeniedException"}, Permission: "ec2-instance-connect:OpenTunnel",
	}.Run(t)
}

func TestAnEndpointIsNotGivenAnAddressFromARosterFile(t *testing.T) {
	f := subject().Start(t, 1)
	stale := providers.Instance{ID: "1000", Region: f.Like.Region, Network: f.Like.Network, PrivateIP: "10.9.9.9"}
	conn, err := f.Provider.(providers.TunnelDialer).DialTunnel(t.Context(), "eice", stale, 22)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if requests := f.Cloud.TakeRequests(); requests[len(requests)-1].Filter != f.Like.PrivateIP {
		t.Errorf("got %+v", requests)
	}
}
