//go:build bench

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

// bucket compares a state in MinIO, 50 ms away, with one in a local folder.
func (b *bench) bucket() {
	const n = 200
	addresses, port, _ := b.openSSH(n)
	b.writeStaticConfig(addresses, port)
	b.write("config.d/name.yaml", "name: shop\n")
	proxy := buckettest.StartProxy(b, interop.StartMinIO(b))
	proxy.SetDelay(50 * time.Millisecond)

	requests := map[string][]int{}
	var names []string
	// compare takes the arguments of "roster run", which must print "ok" for each of the hosts.
	compare := func(name string, hosts int, args ...string) {
		local := contender{name: "a local folder", expect: ": ok$", count: hosts, skipOtherBuild: true}
		local.slow = strings.HasPrefix(name, "5 waves") // these are only for the count of requests
		shared := local
		local.args = slices.Concat([]string{b.roster, "-q", "--state-dir", "local", "run"}, args)
		shared.name = "a bucket"
		shared.args = slices.Concat([]string{b.roster, "-q", "--state-dir", "shared", "run"}, args)
		shared.env = []string{
			"ROSTER_STATE=s3://" + interop.BucketName, "AWS_ENDPOINT_URL_S3=" + proxy.URL, "AWS_REGION=us-east-1",
			"AWS_ACCESS_KEY_ID=" + interop.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + interop.SecretAccessKey,
		}
		shared.after = func() {
			made, _ := proxy.TakeLog()
			requests[name] = append(requests[name], len(made))
		}
		names = append(names, name)
		b.compare("bucket: "+name, local, shared)
	}
	const work = "sleep 2; echo ok"
	compare("10 waves of 20 hosts", 200, "*", "--batch", "20", "--", work)
	compare("5 waves of 20 hosts", 100, "web-{0..99}", "--batch", "20", "--", work)
	compare("5 waves of 40 hosts", 200, "*", "--batch", "40", "--", work)
	compare("10 waves of 20 hosts, with hooks and a health check", 200,
		"*", "--batch", "20", "--before", "true", "--after", "true", "--health", "true", "--", work)
	compare("a plain run on one host", 1, "web-0", "--", "echo ok")

	fmt.Printf("\nbucket: requests in each round\n")
	for _, name := range names {
		fmt.Println(name, requests[name]) // the very first also probes the service
	}
}
