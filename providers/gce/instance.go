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
		to = append(to, p.convertInstance(from))
	}
	return to
}

func (p *project) convertInstance(from *computepb.Instance) providers.Instance {
	// Metadata may hold startup scripts with secrets, so only a few known items are copied from it.
	metadata := from.GetMetadata()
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
		ScalingGroup: managedGroup(metadata),
		NetworkTags:  slices.Sorted(slices.Values(from.GetTags().GetItems())),
		Profile:      cmp.Or(metadataItem(metadata, providers.ProfileTag), from.GetLabels()[providers.ProfileTag]),
		ManagedLogin: osLoginSetting(metadata),
	}
	if in.State == "terminated" {
		in.State = "stopped" // a terminated GCE instance can be started again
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
	// The effective metadata also includes the project's metadata, but older versions of the API do not report it.
	effective := from.GetResourceStatus().GetEffectiveInstanceMetadata()
	if effective != nil && effective.EnableOsloginMetadataValue != nil {
		in.ManagedLogin = effective.EnableOsloginMetadataValue
	}
	if member := p.membership.Load(); member != nil {
		in.AccountName = member.displayName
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

// archByCPUPrefix maps the start of an instance's cpuPlatform to its architecture.
var archByCPUPrefix = map[string]string{
	"Intel":        "x86_64",
	"AMD":          "x86_64",
	"Ampere":       "arm64",
	"Google Axion": "arm64",
	"NVIDIA Grace": "arm64",
}

// architecture returns the architecture of the boot disk. Older disks do not record one, so it falls back to the
// CPU platform, which is known only while the instance is running.
func architecture(from *computepb.Instance) string {
	for _, disk := range from.GetDisks() {
		if arch := disk.GetArchitecture(); disk.GetBoot() && (arch == "X86_64" || arch == "ARM64") {
			return strings.ToLower(arch)
		}
	}
	for prefix, arch := range archByCPUPrefix {
		if strings.HasPrefix(from.GetCpuPlatform(), prefix) {
			return arch
		}
	}
	return ""
}

// managedGroup returns the name of the managed instance group that created an instance, or "".
func managedGroup(m *computepb.Metadata) string {
	_, name, _ := strings.Cut(metadataItem(m, "created-by"), "/instanceGroupManagers/")
	return name
}

// dnsProject returns a project's id as it appears in internal DNS, where example.com:name becomes name.example.com.
func dnsProject(id string) string {
	if domain, name, ok := strings.Cut(id, ":"); ok {
		return name + "." + domain
	}
	return id
}

func platform(disks []*computepb.AttachedDisk) string {
	isWindowsFeature := func(f *computepb.GuestOsFeature) bool { return f.GetType() == "WINDOWS" }
	isWindowsLicense := func(url string) bool { return strings.Contains(url, "projects/windows-cloud/") }
	for _, disk := range disks {
		// Older Windows images have the license but not the feature.
		isWindows := slices.ContainsFunc(disk.GetGuestOsFeatures(), isWindowsFeature) ||
			slices.ContainsFunc(disk.GetLicenses(), isWindowsLicense)
		if disk.GetBoot() && isWindows {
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

// osLoginSetting returns the value of enable-oslogin, or nil if it is unset.
// Like the guest agent, it treats a value that is not a boolean as unset.
func osLoginSetting(m *computepb.Metadata) *bool {
	on, err := strconv.ParseBool(metadataItem(m, "enable-oslogin"))
	if err != nil {
		return nil
	}
	return &on
}
