package sandbox

import (
	_ "embed"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"
)

// The fillers hold the many fields that roster does not read, indented as EC2 indents them.
// They make an instance's XML as large as a real one's.
var (
	//go:embed filler/instance.xml
	instanceFiller string
	//go:embed filler/interface.xml
	interfaceFiller string
)

type ec2Instance struct {
	// Filler comes first. After a field such as "tagSet>item", the encoder would write it inside tagSet.
	Filler     string      `xml:",innerxml"`
	ID         string      `xml:"instanceId"`
	Image      string      `xml:"imageId"`
	State      string      `xml:"instanceState>name"`
	PrivateDNS string      `xml:"privateDnsName"`
	PublicDNS  string      `xml:"dnsName"`
	Type       string      `xml:"instanceType"`
	Zone       string      `xml:"placement>availabilityZone"`
	Platform   string      `xml:"platform,omitempty"`
	VPC        string      `xml:"vpcId,omitempty"`
	Subnet     string      `xml:"subnetId,omitempty"`
	PrivateIP  string      `xml:"privateIpAddress,omitempty"`
	PublicIP   string      `xml:"ipAddress,omitempty"`
	Arch       string      `xml:"architecture,omitempty"`
	Lifecycle  string      `xml:"instanceLifecycle,omitempty"`
	Launched   string      `xml:"launchTime,omitempty"`
	KeyName    string      `xml:"keyName,omitempty"`
	Profile    *ec2Profile `xml:"iamInstanceProfile"`
	Groups     []ec2Group  `xml:"groupSet>item"`
	Tags       []ec2Tag    `xml:"tagSet>item"`
	Interfaces []ec2NIC    `xml:"networkInterfaceSet>item"`
}

type ec2Profile struct {
	ARN string `xml:"arn"`
}

type ec2Group struct {
	ID   string `xml:"groupId"`
	Name string `xml:"groupName"`
}

type ec2Tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

type ec2NIC struct {
	Filler string    `xml:",innerxml"`
	Device int       `xml:"attachment>deviceIndex"`
	IPv6   []ec2IPv6 `xml:"ipv6AddressesSet>item"`
}

// otherInterface returns an interface that has only the given addresses.
func otherInterface(addresses []string) ec2NIC {
	var items string
	for _, address := range addresses {
		items += "<item><privateIpAddress>" + address + "</privateIpAddress></item>"
	}
	return ec2NIC{Filler: "<privateIpAddressesSet>" + items + "</privateIpAddressesSet>", Device: 2}
}

type ec2IPv6 struct {
	Address string `xml:"ipv6Address"`
}

func describeInstances(page []*Instance, next string) any {
	type reservation struct {
		ID       string      `xml:"reservationId"`
		Owner    string      `xml:"ownerId"`
		Instance ec2Instance `xml:"instancesSet>item"`
	}
	var reply struct {
		Reservations struct {
			Items []reservation `xml:"item"`
		} `xml:"reservationSet"`
		Next string `xml:"nextToken,omitempty"`
	}
	reply.Next = next
	for _, in := range page {
		reply.Reservations.Items = append(reply.Reservations.Items, reservation{
			ID:       "r-" + in.ID,
			Owner:    in.Account,
			Instance: describeInstance(in),
		})
	}
	return reply
}

const scalingGroupTag = "aws:autoscaling:groupName"

// describeInstance returns an instance as EC2 describes it. A security group named NAME gets the id sg-NAME.
func describeInstance(in *Instance) ec2Instance {
	out := ec2Instance{
		Filler:     instanceFiller,
		ID:         in.ID,
		Image:      in.Image,
		State:      in.State,
		PrivateDNS: in.PrivateDNS,
		PublicDNS:  in.PublicDNS,
		Type:       in.Type,
		Zone:       in.Zone,
		VPC:        in.Network,
		Subnet:     in.Subnet,
		PrivateIP:  in.PrivateIP,
		PublicIP:   in.PublicIP,
		Arch:       in.Arch,
		Launched:   in.Launched,
		KeyName:    in.KeyName,
		Interfaces: []ec2NIC{{Filler: interfaceFiller}},
	}
	// EC2 omits the default lifecycle and platform.
	if in.Lifecycle != "on-demand" {
		out.Lifecycle = in.Lifecycle
	}
	if in.Platform == "windows" {
		out.Platform = in.Platform
	}
	if in.IPv6 != "" {
		// The API may list interfaces in any order, so put a secondary one first to catch a client that takes the first.
		out.Interfaces = []ec2NIC{
			{Filler: interfaceFiller, Device: 1, IPv6: []ec2IPv6{{"2001:db8::bad"}}},
			{Filler: interfaceFiller, Device: 0, IPv6: []ec2IPv6{{in.IPv6}}},
		}
	}
	if len(in.OtherIPs) > 0 {
		out.Interfaces = append(out.Interfaces, otherInterface(in.OtherIPs))
	}
	for _, tag := range []ec2Tag{
		{"Name", in.Name},
		{"salt-cloud-profile", in.Profile},
		{scalingGroupTag, in.ScalingGroup},
	} {
		if tag.Value != "" {
			out.Tags = append(out.Tags, tag)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(in.Tags)) {
		out.Tags = append(out.Tags, ec2Tag{key, in.Tags[key]})
	}
	if in.Identity != "" {
		out.Profile = &ec2Profile{"arn:aws:iam::" + in.Account + ":instance-profile/" + in.Identity}
	}
	for _, name := range in.SecurityGroups {
		if !strings.HasPrefix(name, "sg-") {
			out.Groups = append(out.Groups, ec2Group{"sg-" + name, name})
		}
	}
	return out
}

func describeRegions(s *State) any {
	type region struct {
		Name  string `xml:"regionName"`
		OptIn string `xml:"optInStatus"`
	}
	var reply struct {
		Regions []region `xml:"regionInfo>item"`
	}
	for _, name := range s.locations("ec2", s.Regions, func(in *Instance) string { return in.Region }) {
		reply.Regions = append(reply.Regions, region{name, "opt-in-not-required"})
	}
	return reply
}

func describeImages(s *State, ids []string) any {
	type image struct {
		ID   string `xml:"imageId"`
		Name string `xml:"name"`
	}
	var reply struct {
		Images []image `xml:"imagesSet>item"`
	}
	for _, id := range ids {
		if name, ok := s.Images[id]; ok {
			reply.Images = append(reply.Images, image{id, name})
		}
	}
	return reply
}

func consoleOutput(s *State, id string) any {
	console := "[    1.000000] booting\r\n"
	for _, in := range s.Instances {
		if in.ID == id && len(in.HostKeys) > 0 {
			console += "-----BEGIN SSH HOST KEY KEYS-----\r\n"
			for _, key := range in.HostKeys {
				console += key + " root@host\r\n"
			}
			console += "-----END SSH HOST KEY KEYS-----\r\n"
		}
	}
	return struct {
		Output string `xml:"output"`
	}{base64.StdEncoding.EncodeToString([]byte(console))}
}

func assumeRole(s *State, account string) any {
	type credentials struct {
		AccessKeyID                               string `xml:"AccessKeyId"`
		SecretAccessKey, SessionToken, Expiration string
	}
	return struct {
		Credentials credentials `xml:"AssumeRoleResult>Credentials"`
	}{credentials{
		AccessKeyID:     "ROLE" + account,
		SecretAccessKey: RoleSecret,
		SessionToken:    s.ofThisHour(sessionToken),
		Expiration:      s.awsExpiry().Format(time.RFC3339),
	}}
}

// describeEndpoints returns one Instance Connect Endpoint for any VPC, unless the VPC's id contains "no-endpoint".
func (c *Cloud) describeEndpoints(vpc string) any {
	type endpoint struct {
		ID     string `xml:"instanceConnectEndpointId"`
		State  string `xml:"state"`
		Host   string `xml:"dnsName"`
		VPC    string `xml:"vpcId"`
		Subnet string `xml:"subnetId"`
	}
	var reply struct {
		Set struct {
			Items []endpoint `xml:"item"`
		} `xml:"instanceConnectEndpointSet"`
	}
	if !strings.Contains(vpc, "no-endpoint") {
		reply.Set.Items = []endpoint{{
			ID:     "eice-" + vpc,
			State:  "create-complete",
			Host:   strings.TrimSuffix(c.Address(), ":443"),
			VPC:    vpc,
			Subnet: "subnet-1",
		}}
	}
	return reply
}

func callerIdentity(account string) any {
	type identity struct{ Account, Arn string }
	return struct {
		Identity identity `xml:"GetCallerIdentityResult"`
	}{identity{account, "arn:aws:iam::" + account + ":user/sandbox"}}
}
