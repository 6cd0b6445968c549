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

// Moto is a running emulator of EC2 and STS.
type Moto struct {
	URL string
	t   T
}

// StartMoto starts moto_server.
func StartMoto(t T) *Moto {
	server, port, dir := Need(t, "moto_server"), strconv.Itoa(freePort(t)), tempDir(t)
	cmd := exec.Command(server, "-H", "127.0.0.1", "-p", port)
	// Its stock images take seconds to load in each of dozens of regions.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false"}
	serve(t, cmd, filepath.Join(dir, "log"), func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return &Moto{"http://127.0.0.1:" + port, t}
}

// Call makes an EC2 call with KEY=VALUE parameters in an account and region,
// and returns the text of the reply's first element of the given name.
func (m *Moto) Call(account, region, action, element string, parameters ...string) string {
	form := url.Values{"Action": {action}, "Version": {"2016-11-15"}}
	for _, parameter := range parameters {
		key, value, _ := strings.Cut(parameter, "=")
		form.Set(key, value)
	}
	request, err := http.NewRequest(http.MethodPost, m.URL, strings.NewReader(form.Encode()))
	check(m.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20240101/"+region+"/ec2/aws4_request, SignedHeaders=host, Signature=0")
	request.Header.Set("X-Moto-Account-Id", account)
	response, err := http.DefaultClient.Do(request)
	check(m.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(m.t, err)
	match := regexp.MustCompile("<" + element + ">([^<]*)<").FindSubmatch(body)
	if response.StatusCode != http.StatusOK || match == nil {
		m.t.Fatal(fmt.Sprintf("moto: %s gave no %s: %s", action, element, body))
	}
	return string(match[1])
}
