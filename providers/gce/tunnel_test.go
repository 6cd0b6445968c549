package gce

import (
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestIAP(t *testing.T) {
	t.Parallel()
	providertest.Tunnel{
		Subject:    subject(),
		Kind:       "iap",
		OpenAction: "connect",
		Denied:     sandbox.Fault{Close: 4033},
		Permission: "iap.tunnelInstances.accessViaIAP",
		BulkBytes:  20 << 20,
		Resumes:    true,
	}.Run(t)
}
