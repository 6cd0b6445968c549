package gce

import (
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestIAP(t *testing.T) {
	t.Parallel()
	providertest.Tunnel{
		Subject: subject(), Kind: "iap", Start: "connect", Bulk: 20 << 20, Resumes: true,
		Refusal: sandbox.Fault{Close: 4033}, Permission: "iap.tunnelInstances.accessViaIAP",
	}.Run(t)
}
