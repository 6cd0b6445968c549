package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

func keywords(args []string) map[string]string {
	m := map[string]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		m[key] = value
	}
	return m
}

// launch is "ec2 NAME KEY=VALUE..." and "gce NAME KEY=VALUE...". A key is a field
// of the instance or tag.KEY, or:
//
//	count=N      launch NAME-1 to NAME-N
//	ssh[=FAULT]  give it a sandbox host, whose home is hosts/NAME
//	age=TIME     launch it that long ago
//	groups=WORDS give it security groups or network tags
//	downtime=T   keep that host down for so long after each played reboot
//	sick         make it fail its load balancers' health checks
//	ips=WORDS    give it a further interface with these addresses
//	port=N       set its ssh_port
//	private      keep the port out of the config, so that only a tunnel finds it
//	publish=X    publish a host key: "own", or the one in file X
//
// Ids count up from i-0001 and 9000000000001.
func launch(ts *testscript.TestScript, driver string, args []string) {
	k := keywords(args[1:])
	names := []string{args[0]}
	if n, err := strconv.Atoi(k["count"]); err == nil {
		names = nil
		for i := range n {
			names = append(names, fmt.Sprint(args[0], "-", i+1))
		}
	}
	var instances []sandbox.Instance
	for _, name := range names {
		instances = append(instances, newInstance(ts, driver, name, k))
	}
	worldOf(ts).cloud.Add(instances...)
}

func newInstance(ts *testscript.TestScript, driver, name string, k map[string]string) sandbox.Instance {
	w := worldOf(ts)
	w.launched++
	region := cmp.Or(k["region"], "us-east-1")
	in := sandbox.Instance{Instance: providers.Instance{
		Driver: driver, Name: name, State: cmp.Or(k["state"], "running"), Type: cmp.Or(k["type"], "small"),
		Profile: k["profile"],
		ID:      cmp.Or(k["id"], fmt.Sprintf("i-%04d", w.launched)), Account: cmp.Or(k["account"], sandbox.DefaultAccount),
		Region: region, Zone: cmp.Or(k["zone"], region+"a"), Image: cmp.Or(k["image"], "ami-1"),
		Network: cmp.Or(k["network"], "net"), Subnet: "subnet-1",
		PrivateIP: strings.TrimSuffix(cmp.Or(k["ip"], "127.0.0.1"), "none"), PublicIP: k["public"], IPv6: k["ipv6"],
		Tags: map[string]string{},
		Arch: k["arch"], Lifecycle: k["lifecycle"], Launched: k["launched"], KeyName: k["key"],
		Identity: k["identity"], ScalingGroup: k["scaling"],
		SecurityGroups: strings.Fields(k["groups"]), NetworkTags: strings.Fields(k["groups"]),
	}}
	if driver == "gce" {
		in.ID = cmp.Or(k["id"], fmt.Sprint(9000000000000+w.launched))
		in.Account = cmp.Or(k["account"], "acme")
		in.Zone = cmp.Or(k["zone"], "europe-west1-b")
	}
	if age, err := time.ParseDuration(k["age"]); err == nil {
		in.Launched = time.Now().Add(-age).UTC().Format(time.RFC3339)
	}
	for key, value := range k {
		if tag, ok := strings.CutPrefix(key, "tag."); ok {
			in.Tags[tag] = strings.ReplaceAll(value, `\e`, "\x1b")
		}
	}
	if on, err := strconv.ParseBool(k["oslogin"]); err == nil {
		in.ManagedLogin = &on
	}
	_, in.Sick = k["sick"]
	in.OtherIPs = strings.Fields(k["ips"])
	port := k["port"]
	hostKey := sandbox.NewKey()
	if fault, ok := k["ssh"]; ok {
		h := &sandbox.Host{Name: cmp.Or(k["home"], name), Key: hostKey.Signer, Fault: sandbox.HostFault(fault)}
		h.Downtime, _ = time.ParseDuration(k["downtime"]) // none is zero
		in.Host = h
		if in.PrivateIP == "" {
			h.Listen = "[::1]:0"
		}
		port = strconv.Itoa(startHost(ts, h, nil))
	}
	in.SSHPort, _ = strconv.Atoi(port) // none is 0
	if _, private := k["private"]; port != "" && !private {
		ports := cmp.Or(ts.Getenv("PORTS"), "conf/config.d/ports.yaml")
		if _, err := os.Stat(ts.MkAbs(ports)); err != nil {
			appendFile(ts, ports, "hosts:\n")
		}
		appendFile(ts, ports, "  %q: {ssh_port: %s}\n", in.ID, port)
	}
	switch file := k["publish"]; file {
	case "":
	case "own":
		in.HostKeys = []string{hostKey.Authorized()}
	default:
		in.HostKeys = []string{strings.Join(strings.Fields(ts.ReadFile(file))[:2], " ")}
	}
	return in
}

// cmdCloud changes the cloud:
//
//	cloud fail [action=A] [account=A] [place=P] [page=N] code=C|stall|unreachable=ZONE|close=N|empty|body=B
//	           [status=N] [message=M] [times=N] [late]
//	cloud member DRIVER ID [name=N] [parent=P] [state=S] [role=R], cloud unit ID PARENT
//	cloud heal
//	cloud state|rm|ip|name|sick|publish GLOB [VALUE]    for instances by id or else name, with one trailing * at most
//	cloud image ID NAME, cloud oslogin PROJECT USER, cloud region NAME
//	cloud pushes FILE                         append pushed keys to FILE
//	cloud requests                            print and forget the requests so far
func cmdCloud(ts *testscript.TestScript, _ bool, args []string) {
	cloud := worldOf(ts).cloud
	if args[0] == "requests" {
		for _, r := range cloud.TakeRequests() {
			fmt.Fprintln(ts.Stdout(), strings.TrimSpace(strings.Join([]string{r.Action, r.Account, r.Place, r.Filter}, " ")))
		}
		fmt.Fprintln(ts.Stdout(), "end")
		return
	}
	cloud.Update(func(s *sandbox.State) {
		isID := len(args) > 1 && slices.ContainsFunc(s.Instances, func(in sandbox.Instance) bool { return in.ID == args[1] })
		named := func(in sandbox.Instance) bool {
			prefix, glob := strings.CutSuffix(args[1], "*")
			return in.ID == prefix || !isID && (in.Name == prefix || glob && strings.HasPrefix(in.Name, prefix))
		}
		each := func(change func(*sandbox.Instance)) {
			for i := range s.Instances {
				if named(s.Instances[i]) {
					change(&s.Instances[i])
				}
			}
		}
		switch args[0] {
		case "fail":
			s.Fault = faultRule(keywords(args[1:]))
		case "heal":
			s.Fault = nil
		case "rm":
			s.Instances = slices.DeleteFunc(s.Instances, named)
		case "state":
			each(func(in *sandbox.Instance) { in.State = args[2] })
		case "sick":
			each(func(in *sandbox.Instance) { in.Sick = args[2] == "true" })
		case "ip":
			each(func(in *sandbox.Instance) { in.PrivateIP = args[2] })
		case "name":
			each(func(in *sandbox.Instance) { in.Name = args[2] })
		case "publish":
			each(func(in *sandbox.Instance) { in.HostKeys = []string{strings.TrimSpace(ts.ReadFile(args[2]))} })
		case "image":
			s.Images[args[1]] = args[2]
		case "oslogin":
			s.OSLogin[args[1]] = args[2]
		case "region":
			s.Regions = append(s.Regions, args[1:]...)
		case "member":
			k := keywords(args[3:])
			s.Members = append(s.Members, sandbox.Member{Driver: args[1], ID: args[2], Name: k["name"],
				Parent: k["parent"], State: k["state"], Role: k["role"]})
		case "unit":
			s.Units[args[1]] = args[2]
		case "pushes":
			s.Pushed = func(id, user, key string) { appendFile(ts, args[1], "%s %s %s\n", key, id, user) }
		default:
			ts.Fatalf("unknown: cloud %s", args[0])
		}
	})
}

// cmdRelays controls the tunnel services:
//
//	relays report         print and forget what they have seen
//	relays quota N        let SSM start so many sessions in a second
//	relays cap SECONDS    let an Instance Connect tunnel ask for no more than that
func cmdRelays(ts *testscript.TestScript, _ bool, args []string) {
	relays := worldOf(ts).relays
	if args[0] == "report" {
		r := relays.TakeReport()
		fmt.Fprintf(ts.Stdout(), "sessions=%d open=%d throttled=%d violations=%q\n", r.Sessions, r.Open, r.Throttled,
			r.Violations)
		return
	}
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	switch args[0] {
	case "quota":
		relays.SetBehavior(relay.Behavior{StartsPerSecond: n})
	case "cap":
		relays.SetBehavior(relay.Behavior{MaxTunnelSeconds: n})
	default:
		ts.Fatalf("unknown: relays %s", args[0])
	}
}

func faultRule(k map[string]string) func(sandbox.Request) *sandbox.Fault {
	_, stall := k["stall"]
	fault := &sandbox.Fault{Code: k["code"], Stall: stall, Unreachable: k["unreachable"], Message: k["message"],
		Body: k["body"]}
	_, fault.Empty = k["empty"]
	_, fault.Late = k["late"]
	fault.Close, _ = strconv.Atoi(k["close"]) // none is 0
	times, _ := strconv.ParseInt(k["times"], 10, 64)
	var struck atomic.Int64
	if fault.Code != "" {
		status, _ := strconv.Atoi(k["status"])
		fault.Status = cmp.Or(status, http.StatusBadRequest)
	}
	return func(r sandbox.Request) *sandbox.Fault {
		for key, got := range map[string]string{"action": r.Action, "account": r.Account, "place": r.Place,
			"page": strconv.Itoa(r.Page)} {
			if want, ok := k[key]; ok && want != got {
				return nil
			}
		}
		if times > 0 && struck.Add(1) > times {
			return nil
		}
		return fault
	}
}
