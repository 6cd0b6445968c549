package gce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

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

		Arch:         architecture(from),
		Lifecycle:    "on-demand",
		ScalingGroup: managedGroup(from.GetMetadata()),
		NetworkTags:  slices.Sorted(slices.Values(from.GetTags().GetItems())),
		// Metadata may hold startup scripts with secrets, so only these items are kept.
		Profile:      cmp.Or(metadataItem(from.GetMetadata(), providers.ProfileMark), from.GetLabels()[providers.ProfileMark]),
		ManagedLogin: osLoginSwitch(from.GetMetadata()),
	}
	if in.State == "terminated" {
		in.State = "stopped" // on GCE it can be started again
	}
	if s := from.GetScheduling(); s.GetPreemptible() || s.GetProvisioningModel() == "SPOT" {
		in.Lifecycle = "spot"
	}
	if created, err := time.Parse(time.RFC3339, from.GetCreationTimestamp()); err == nil {
		in.Launched = created.UTC().Format(time.RFC3339)
	}
	if accounts := from.GetServiceAccounts(); len(accounts) > 0 {
		in.Identity = accounts[0].GetEmail()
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
		addAddresses(&in, nics[0])
	}
	return in
}

func addAddresses(in *providers.Instance, nic *computepb.NetworkInterface) {
	in.Network = lastSegment(nic.GetNetwork())
	in.Subnet = lastSegment(nic.GetSubnetwork())
	in.PrivateIP = nic.GetNetworkIP()
	for _, access := range nic.GetAccessConfigs() {
		in.PublicIP = cmp.Or(in.PublicIP, access.GetNatIP())
	}
	for _, access := range nic.GetIpv6AccessConfigs() {
		in.IPv6 = cmp.Or(in.IPv6, access.GetExternalIpv6())
	}
	in.IPv6 = cmp.Or(in.IPv6, nic.GetIpv6Address())
}

// cpuMakers gives an architecture by the start of a cpuPlatform.
var cpuMakers = map[string]string{"Intel": "x86_64", "AMD": "x86_64", "Ampere": "arm64", "Google Axion": "arm64", "NVIDIA Grace": "arm64"}

// architecture is the boot disk's. Older disks do not say, and then the processor does while the instance runs.
func architecture(from *computepb.Instance) string {
	for _, disk := range from.GetDisks() {
		if arch := disk.GetArchitecture(); disk.GetBoot() && (arch == "X86_64" || arch == "ARM64") {
			return strings.ToLower(arch)
		}
	}
	for maker, arch := range cpuMakers {
		if strings.HasPrefix(from.GetCpuPlatform(), maker) {
			return arch
		}
	}
	return ""
}

// managedGroup reads the mark that a managed instance group leaves on the instances that it creates.
func managedGroup(m *computepb.Metadata) string {
	_, name, _ := strings.Cut(metadataItem(m, "created-by"), "/instanceGroupManagers/")
	return name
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
