package gce

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/providers"
)

// Tunnel implements providers.Tunneler for the kind "iap".
func (p *project) Tunnel(ctx context.Context, kind string, in providers.Instance, port int) (providers.Program, error) {
	if kind != "iap" {
		return providers.Program{}, configError(fmt.Sprintf("tunnel %s does not reach GCE instances", kind), "use iap")
	}
	// gcloud would use its own login, which may be another account's, so it is given this provider's credentials.
	identity := "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=" + p.options.KeyFile
	if p.options.KeyFile == "" || p.creds.JSON() == nil {
		token, err := p.creds.Token(ctx)
		if err != nil {
			return providers.Program{}, explain(err, "roles/iap.tunnelResourceAccessor")
		}
		identity = "CLOUDSDK_AUTH_ACCESS_TOKEN=" + token.Value
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CLOUDSDK_AUTH_") })
	return providers.Program{
		Args: []string{"gcloud", "compute", "start-iap-tunnel", in.Name, strconv.Itoa(port), "--listen-on-stdin",
			"--project=" + p.id, "--zone=" + in.Zone, "--verbosity=warning", "--quiet"},
		Env:     append(env, identity),
		Install: "install the Google Cloud CLI",
	}, nil
}

// TunnelLimit implements providers.Tunneler. IAP states no limit.
func (*project) TunnelLimit(string, providers.Instance) (queue string, limit int) { return "", 0 }
