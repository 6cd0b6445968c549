package gce

import (
	"context"
	"errors"
	"strings"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/cloudroster/roster/providers"
)

// HostKeys implements providers.HostKeyPublisher from the instance's guest attributes.
func (p *project) HostKeys(ctx context.Context, in providers.Instance) ([]string, error) {
	client, err := compute.NewInstancesRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	attributes, err := callAPI(ctx, "compute.instances.getGuestAttributes", func() (*computepb.GuestAttributes, error) {
		return client.GetGuestAttributes(ctx, &computepb.GetGuestAttributesInstanceRequest{
			Project:   p.id,
			Zone:      in.Zone,
			Instance:  in.Name,
			QueryPath: new("hostkeys/"),
		})
	})
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, item := range attributes.GetQueryValue().GetItems() {
		if blob := strings.Fields(item.GetValue()); item.GetNamespace() == "hostkeys" && len(blob) > 0 {
			keys = append(keys, item.GetKey()+" "+blob[0])
		}
	}
	return keys, nil
}
