package interop

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Moto is a running emulator of EC2, STS and S3.
type Moto struct {
	URL string
	t   T
}

// StartMoto starts moto_server.
func StartMoto(t T) *Moto {
	server := Need(t, "moto_server")
	port := strconv.Itoa(freePort(t))
	dir := tempDir(t)
	cmd := exec.Command(server, "-H", "127.0.0.1", "-p", port)
	// Its stock images take seconds to load in each of dozens of regions.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + dir,
		"AWS_EC2_METADATA_DISABLED=true",
		"MOTO_EC2_LOAD_DEFAULT_AMIS=false",
	}
	serve(t, cmd, filepath.Join(dir, "log"), func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return &Moto{"http://127.0.0.1:" + port, t}
}

// CallOrganizations makes an Organizations call with a JSON body. It returns the first string value of key in the
// reply, or the whole reply if key is "-".
func (m *Moto) CallOrganizations(account, action, key, body string) string {
	header := http.Header{
		"Content-Type": {"application/x-amz-json-1.1"},
		"X-Amz-Target": {"AWSOrganizationsV20161128." + action},
	}
	if key == "-" {
		return m.post(account, "us-east-1/organizations", header, body, "(.*)")
	}
	return m.post(account, "us-east-1/organizations", header, body, `"`+key+`": *"([^"]*)"`)
}

// queryVersions holds the version of each API that Call knows.
var queryVersions = map[string]string{"ec2": "2016-11-15", "elasticloadbalancing": "2015-12-01", "autoscaling": "2011-01-01"}

// Call makes a call with KEY=VALUE parameters in an account and region, and returns the text of the reply's first
// element of the given name. The action is EC2's, unless it is like autoscaling:EnterStandby.
func (m *Moto) Call(account, region, action, element string, parameters ...string) string {
	service := "ec2"
	if prefix, name, ok := strings.Cut(action, ":"); ok {
		service = prefix
		action = name
	}
	form := url.Values{"Action": {action}, "Version": {queryVersions[service]}}
	for _, parameter := range parameters {
		key, value, _ := strings.Cut(parameter, "=")
		form.Set(key, value)
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	return m.post(account, region+"/"+service, header, form.Encode(), "<"+element+">([^<]*)<")
}

// post returns the first group of a pattern in the reply. Scope is REGION/SERVICE.
func (m *Moto) post(account, scope string, header http.Header, content, pattern string) string {
	request, err := http.NewRequest(http.MethodPost, m.URL, strings.NewReader(content))
	check(m.t, err)
	request.Header = header
	authorization := "AWS4-HMAC-SHA256 Credential=test/20240101/" + scope +
		"/aws4_request, SignedHeaders=host, Signature=0"
	request.Header.Set("Authorization", authorization)
	request.Header.Set("X-Moto-Account-Id", account)
	response, err := http.DefaultClient.Do(request)
	check(m.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(m.t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(body)
	if response.StatusCode != http.StatusOK || match == nil {
		m.t.Fatal(fmt.Sprintf("moto: %s gave no %s: %s", content, pattern, body))
	}
	return string(match[1])
}
