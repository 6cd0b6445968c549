package ec2

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	subject().Run(t)
}

func subject() providertest.Subject {
	return providertest.Subject{
		Open: func(t *testing.T, cloud *sandbox.Cloud) providers.Provider {
			accounts, err := open(t.Context(), new(configCache), settings{
				Regions:         []string{"eu-west-1"},
				AccessKeyID:     "a",
				SecretAccessKey: relay.SecretKey,
				Endpoint:        cloud.URL(),
			})
			if err != nil {
				t.Fatal(err)
			}
			return accounts[0].Provider
		},
		Template: providers.Instance{
			Driver:         "ec2",
			Account:        sandbox.DefaultAccount,
			Region:         "eu-west-1",
			Zone:           "eu-west-1b",
			Type:           "t3.nano",
			Image:          "ami-1",
			Platform:       "windows",
			Network:        "vpc-1",
			Subnet:         "subnet-1",
			Hostname:       "ip-10-0-0-1.internal",
			PrivateDNS:     "ip-10-0-0-1.internal",
			PublicDNS:      "one.example.com",
			PrivateIP:      "10.0.0.1",
			PublicIP:       "192.0.2.1",
			IPv6:           "2001:db8::1",
			Profile:        "web",
			Tags:           map[string]string{"a.B/c": "<&> 東"},
			Arch:           "arm64",
			Lifecycle:      "spot",
			Launched:       "2024-05-06T07:08:09Z",
			KeyName:        "ops",
			Identity:       "web",
			SecurityGroups: []string{"front", "sg-front"},
		},
		ListAction: "DescribeInstances",
		Throttled:  sandbox.Fault{Status: http.StatusServiceUnavailable, Code: "RequestLimitExceeded"},
		Denied:     sandbox.Fault{Status: http.StatusForbidden, Code: "UnauthorizedOperation"},
	}
}

func TestImageUser(t *testing.T) {
	for name, want := range map[string]string{
		"ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server": "ubuntu",
		"al2023-ami-2023.6.20250101.0-kernel-6.1-x86_64":            "ec2-user",
		"amzn2-ami-hvm-2.0":                   "ec2-user",
		"debian-12-amd64-20250101":            "admin",
		"bitnami-nginx-1.27-linux-debian-12":  "bitnami",
		"fedora-coreos-41":                    "core",
		"Rocky-9-EC2-Base":                    "rocky",
		"RHEL-9.4.0_HVM":                      "ec2-user",
		"CentOS Stream 8 x86_64 20230308":     "centos",
		"CentOS Stream 9 x86_64 20230808":     "ec2-user",
		"alpine-3.15.0-x86_64-bios-tiny-r0":   "alpine",
		"our-golden-image":                    "",
		"localisation-tool9-with-no-os-in-it": "",
	} {
		if got := imageUser(name, ""); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestRegionalEndpointIsUsedOnlyForEC2InItsRegion(t *testing.T) {
	a := &account{scope: scope{endpoint: "https://ec2.us-west-1.amazonaws.com"}}
	if a.ec2EndpointIn("us-west-1") != a.endpoint {
		t.Error("a regional endpoint was not used in its own region")
	}
	if a.ec2EndpointIn("us-east-2") != "" || emulatorEndpoint(a.endpoint) != "" {
		t.Error("a regional endpoint was used elsewhere")
	}
	a.endpoint = "http://127.0.0.1:5000"
	if a.ec2EndpointIn("us-east-2") != a.endpoint || emulatorEndpoint(a.endpoint) != a.endpoint {
		t.Error("an emulator's endpoint was not used")
	}
}

func TestFallbackRegionIsInTheRolesPartition(t *testing.T) {
	for role, want := range map[string]string{
		"arn:aws-cn:iam::1:role/r":     "cn-northwest-1",
		"arn:aws-us-gov:iam::1:role/r": "us-gov-west-1",
		"arn:aws:iam::1:role/r":        "us-east-1",
	} {
		if got := fallbackRegion(settings{Regions: []string{"all"}, RoleARNs: []string{role}}); got != want {
			t.Errorf("%s: got %s, want %s", role, got, want)
		}
	}
}

const (
	begin   = "-----BEGIN SSH HOST KEY KEYS-----\r\n"
	end     = "-----END SSH HOST KEY KEYS-----\r\n"
	console = "ci-info: ssh-rsa AAAAuser someone\r\n" +
		begin + "ssh-ed25519 AAAAold root@a\r\n" + end +
		"[2025-01-01T00:00:00]" + begin +
		"[ 9.1] ecdsa-sha2-nistp256 AAAAnew= root@b\r\n[ 9.2] eth0: link up\r\nssh-ed25519 AAAAnewer\r\n" + end +
		begin + "ssh-ed25519 AAAAcut"
)

func TestConsoleKeysAreTheLastWholeBlock(t *testing.T) {
	want := []string{"ecdsa-sha2-nistp256 AAAAnew=", "ssh-ed25519 AAAAnewer"}
	if got := consoleKeys(console); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzConsoleKeys(f *testing.F) {
	f.Add(console)
	f.Add(end + begin)
	f.Fuzz(func(t *testing.T, console string) {
		for _, key := range consoleKeys(console) {
			if len(strings.Fields(key)) != 2 || !strings.Contains(console, key) {
				t.Errorf("%q is not a key from the console", key)
			}
		}
	})
}

func TestSessionTokenFromAWSSecurityToken(t *testing.T) {
	sent := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("X-Amz-Security-Token")
	}))
	defer server.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "a")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "b")
	t.Setenv("AWS_SECURITY_TOKEN", "older")
	tests := []struct{ configuredKey, sessionToken, want string }{
		{want: "older"},
		{sessionToken: "newer", want: "newer"},
		{configuredKey: "configured", want: ""},
	}
	for _, test := range tests {
		t.Setenv("AWS_SESSION_TOKEN", test.sessionToken)
		accounts, err := open(t.Context(), new(configCache), settings{
			Regions:         []string{"eu-west-1"},
			AccessKeyID:     test.configuredKey,
			SecretAccessKey: test.configuredKey,
			Endpoint:        server.URL,
		})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = accounts[0].Provider.List(t.Context(), providers.Query{}) // the empty reply is an error
		if got := <-sent; got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

type clientFunc func(*http.Request) (*http.Response, error)

func (f clientFunc) Do(r *http.Request) (*http.Response, error) { return f(r) }

// net/http drains the body after it has sent a request, and may not get to that until the reply has begun.
func TestRequestBodyCanBeDrainedAfterReply(t *testing.T) {
	var body io.Reader
	a := &account{cfg: aws.Config{HTTPClient: clientFunc(func(r *http.Request) (*http.Response, error) {
		body = r.Body
		return fixedReply(`<R><reservationSet/></R>`).Do(r)
	})}}
	if _, err := a.List(t.Context(), providers.Query{Region: "eu-west-1"}); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		t.Error(err)
	}
}
