package gce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/cloudroster/roster/providers"
)

func (p *project) appendInstances(to []providers.Instance, page []*computepb.Instance) []providers.Instance {
	for _, from := range page {
		to = append(to, p.convert(from))
	}
	return to
}

func (p *project) convert(from *computepb.Instance) providers.Instance {
	in := providers.Instance{
		ID:       strconv.FormatUint(from.GetId(), 10),
		Name:     from.GetName(),
		State:    strings.ToLower(from.GetStatus()),
		Driver:   "gce",
		Account:  p.id,
		Zone:     lastSegment(from.GetZone()),
		Type:     lastSegment(from.GetMachineType()),
		Platform: platform(from.GetDisks()),
		Tags:     from.GetLabels(),
		// Metadata may hold startup scripts with secrets, so only these items are kept.
		Profile:      cmp.Or(metadataItem(from.GetMetadata(), providers.ProfileMark), from.GetLabels()[providers.ProfileMark]),
		ManagedLogin: osLoginSwitch(from.GetMetadata()),
	}
	if in.State == "terminated" {
		in.State = "stopped" // on GCE it can be started again
	}
	// This also counts the project's metadata, but an older API does not have it.
	if effective := from.GetResourceStatus().GetEffectiveInstanceMetadata(); effective != nil && effective.EnableOsloginMetadataValue != nil {
		in.ManagedLogin = effective.EnableOsloginMetadataValue
	}
	if listed := p.listed.Load(); listed != nil {
		in.AccountName = listed.name
	}
	in.Region = regionOf(in.Zone)
	in.PrivateDNS = in.Name + "." + in.Zone + ".c." + dnsProject(p.id) + ".internal"
	in.Hostname = cmp.Or(from.GetHostname(), in.PrivateDNS)

	if nics := from.GetNetworkInterfaces(); len(nics) > 0 {
		nic := nics[0]
		in.Network, in.PrivateIP = lastSegment(nic.GetNetwork()), nic.GetNetworkIP()
		for _, access := range nic.GetAccessConfigs() {
			in.PublicIP = cmp.Or(in.PublicIP, access.GetNatIP())
		}
		for _, access := range nic.GetIpv6AccessConfigs() {
			in.IPv6 = cmp.Or(in.IPv6, access.GetExternalIpv6())
		}
		in.IPv6 = cmp.Or(in.IPv6, nic.GetIpv6Address())
	}
	return in
}

// dnsProject spells a domain-scoped project, example.com:name, as internal DNS does.
func dnsProject(id string) string {
	if domain, name, ok := strings.Cut(id, ":"); ok {
		return name + "." + domain
	}
	return id
}

func platform(disks []*computepb.AttachedDisk) string {
	// Older images have only the licence.
	feature := func(f *computepb.GuestOsFeature) bool { return f.GetType() == "WINDOWS" }
	licence := func(url string) bool { return strings.Contains(url, "projects/windows-cloud/") }
	for _, disk := range disks {
		if disk.GetBoot() && (slices.ContainsFunc(disk.GetGuestOsFeatures(), feature) || slices.ContainsFunc(disk.GetLicenses(), licence)) {
			return "windows"
		}
	}
	return "linux"
}

func regionOf(zone string) string { return zone[:max(strings.LastIndex(zone, "-"), 0)] }

func lastSegment(url string) string { return url[strings.LastIndex(url, "/")+1:] }

func metadataItem(m *computepb.Metadata, key string) string {
	for _, item := range m.GetItems() {
		if item.GetKey() == key {
			return item.GetValue()
		}
	}
	return ""
}

// osLoginSwitch reads enable-oslogin as the guest agent does: other text counts as unset.
func osLoginSwitch(m *computepb.Metadata) *bool {
	on, err := strconv.ParseBool(metadataItem(m, "enable-oslogin"))
	if err != nil {
		return nil
	}
	return &on
}
