package sandbox

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// One URL serves every account and region, so both are read from the signature's scope.
var credentialScope = regexp.MustCompile(`Credential=(?:ROLE(\d+))?[^/]*/\d+/([^/]+)/`)

func (c *Cloud) serveAWS(w http.ResponseWriter, r *http.Request) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		awsError(w, "", &Fault{Status: http.StatusUnauthorized, Code: "AuthFailure"})
		return
	}
	var push struct{ InstanceID, InstanceOSUser, SSHPublicKey string }
	action := r.FormValue("Action")
	if _, name, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		action, _ = name, json.NewDecoder(r.Body).Decode(&push)
	}
	at := parseCursor(r.FormValue("NextToken"))
	request := Request{Action: action, Account: cmp.Or(scope[1], DefaultAccount), Place: scope[2], Page: at.page, Filter: strings.Join(filterValues(r), ",")}
	if action == "AssumeRole" {
		request.Account, request.Filter = strings.Split(r.FormValue("RoleArn")+":::::", ":")[4], r.FormValue("ExternalId")
	}
	s, fault := c.admit(r, request)
	if fault.Status != 0 {
		awsError(w, action, fault)
		return
	}
	var reply any
	switch action {
	case "DescribeInstances":
		names := wildcards(filterValues(r))
		page, next := at.cut(s, c.view(s, request, func(in *Instance) bool {
			return in.Driver == "ec2" && in.Account == request.Account && in.Region == request.Place && (names == nil || in.Name != "" && names.MatchString(in.Name))
		}), r.FormValue("MaxResults"), fault)
		reply = describeInstances(page, next)
	case "DescribeRegions":
		reply = describeRegions(s)
	case "DescribeImages":
		reply = describeImages(s, filterValues(r))
	case "GetConsoleOutput":
		reply = consoleOutput(s, r.FormValue("InstanceId"))
	case "AssumeRole":
		reply = assumeRole(request.Account)
	case "SendSSHPublicKey":
		if s.Pushed != nil {
			s.Pushed(push.InstanceID, push.InstanceOSUser, push.SSHPublicKey)
		}
		fmt.Fprint(w, `{"RequestId": "sandbox", "Success": true}`)
		return
	default:
		awsError(w, action, &Fault{Status: http.StatusBadRequest, Code: "InvalidAction"})
		return
	}
	_ = xml.NewEncoder(w).EncodeElement(reply, xml.StartElement{Name: xml.Name{Local: action + "Response"}})
}

func awsError(w http.ResponseWriter, action string, f *Fault) {
	w.WriteHeader(f.Status)
	detail := "<Error><Code>" + f.Code + "</Code><Message>The sandbox was told to fail.</Message></Error>"
	switch {
	case f.Body != "":
		fmt.Fprint(w, f.Body)
	case action == "AssumeRole":
		fmt.Fprint(w, "<ErrorResponse>"+detail+"</ErrorResponse>")
	case action == "SendSSHPublicKey":
		fmt.Fprintf(w, `{"__type": %q, "Message": "The sandbox was told to fail."}`, f.Code)
	default:
		fmt.Fprint(w, "<Response><Errors>"+detail+"</Errors><RequestID>sandbox</RequestID></Response>")
	}
}

// filterValues reads the two filters that roster sends, and passes over any other.
func filterValues(r *http.Request) []string {
	if name := r.FormValue("Filter.1.Name"); name != "tag:Name" && name != "image-id" {
		return nil
	}
	var values []string
	for i := 1; r.Form.Has(fmt.Sprint("Filter.1.Value.", i)); i++ {
		values = append(values, r.FormValue(fmt.Sprint("Filter.1.Value.", i)))
	}
	return values
}

func wildcards(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	quoted := strings.NewReplacer(`\*`, ".*", `\?`, ".?", "\x00", "|").Replace(regexp.QuoteMeta(strings.Join(patterns, "\x00")))
	return regexp.MustCompile(`(?s)^(` + quoted + `)$`)
}

type ec2Instance struct {
	ID         string   `xml:"instanceId"`
	Image      string   `xml:"imageId"`
	State      string   `xml:"instanceState>name"`
	PrivateDNS string   `xml:"privateDnsName"`
	PublicDNS  string   `xml:"dnsName"`
	Type       string   `xml:"instanceType"`
	Zone       string   `xml:"placement>availabilityZone"`
	Platform   string   `xml:"platform,omitempty"`
	VPC        string   `xml:"vpcId,omitempty"`
	PrivateIP  string   `xml:"privateIpAddress,omitempty"`
	PublicIP   string   `xml:"ipAddress,omitempty"`
	Tags       []ec2Tag `xml:"tagSet>item"`
	Interfaces []ec2NIC `xml:"networkInterfaceSet>item"`
}

type ec2Tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

type ec2NIC struct {
	Device int    `xml:"attachment>deviceIndex"`
	IPv6   string `xml:"ipv6AddressesSet>item>ipv6Address"`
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
		out := ec2Instance{
			ID: in.ID, Image: in.Image, State: in.State, PrivateDNS: in.PrivateDNS, PublicDNS: in.PublicDNS, Type: in.Type,
			Zone: in.Zone, VPC: in.Network, PrivateIP: in.PrivateIP, PublicIP: in.PublicIP,
		}
		if in.Platform == "windows" {
			out.Platform = in.Platform
		}
		if in.IPv6 != "" { // after a second interface, as the API may order them
			out.Interfaces = []ec2NIC{{1, "2001:db8::bad"}, {0, in.IPv6}}
		}
		for _, tag := range []ec2Tag{{"Name", in.Name}, {"salt-cloud-profile", in.Profile}} {
			if tag.Value != "" {
				out.Tags = append(out.Tags, tag)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(in.Tags)) {
			out.Tags = append(out.Tags, ec2Tag{key, in.Tags[key]})
		}
		reply.Reservations.Items = append(reply.Reservations.Items, reservation{"r-" + in.ID, in.Account, out})
	}
	return reply
}

func describeRegions(s *State) any {
	type region struct {
		Name  string `xml:"regionName"`
		OptIn string `xml:"optInStatus"`
	}
	var reply struct {
		Regions []region `xml:"regionInfo>item"`
	}
	for _, name := range s.places("ec2", s.Regions, func(in *Instance) string { return in.Region }) {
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
			console += "-----BEGIN SSH HOST KEY KEYS-----\r\n" + strings.Join(in.HostKeys, " root@host\r\n") + " root@host\r\n-----END SSH HOST KEY KEYS-----\r\n"
		}
	}
	return struct {
		Output string `xml:"output"`
	}{base64.StdEncoding.EncodeToString([]byte(console))}
}

func assumeRole(account string) any {
	type credentials struct {
		AccessKeyID                               string `xml:"AccessKeyId"`
		SecretAccessKey, SessionToken, Expiration string
	}
	return struct {
		Credentials credentials `xml:"AssumeRoleResult>Credentials"`
	}{credentials{"ROLE" + account, "sandbox-role-secret", "sandbox-session", time.Now().Add(time.Hour).UTC().Format(time.RFC3339)}}
}
