package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// cmdBalancer changes the cloud's load balancers. A pool is a target group or, with gce, an instance group.
//
//	balancer pool NAME [gce] [delay=TIME] [vpc=V] [account=A] [byip] [unused] [nochecks] [regional] [service=S]
//	balancer join POOL GLOB [port=N] [address=A], balancer leave POOL GLOB
//	balancer group NAME [gce] [place=P] [pools=WORDS] SETTING...   for the instances that have scaling=NAME
//	balancer set NAME SETTING...   min=N, max=N, heals, classic=NAME, suspended=WORDS, refresh=STATUS
//	balancer show                  print the pools, the groups, and what the cloud has done by itself
//	balancer await TEXT            wait until that has the text
func cmdBalancer(ts *testscript.TestScript, _ bool, args []string) {
	cloud := worldOf(ts).cloud
	k := keywords(args[1:])
	has := func(key string) bool {
		_, ok := k[key]
		return ok
	}
	driver, account, place := "ec2", cmp.Or(k["account"], sandbox.DefaultAccount), "us-east-1"
	if has("gce") {
		driver, account, place = "gce", "acme", cmp.Or(k["place"], "europe-west1-b")
	}
	switch args[0] {
	case "pool":
		delay, err := time.ParseDuration(cmp.Or(k["delay"], "0s"))
		ts.Check(err)
		cloud.AddPool(sandbox.Pool{
			Driver: driver, Account: account, Place: place, Name: args[1], VPC: cmp.Or(k["vpc"], "net"), Port: 80, Delay: delay,
			ByIP: has("byip"), Unused: has("unused"), NoChecks: has("nochecks"), Regional: has("regional"),
			Service: k["service"],
		})
	case "join":
		port, _ := strconv.Atoi(k["port"]) // none is 0
		for _, in := range instancesNamed(cloud, args[2]) {
			cloud.Join(args[1], in.ID, k["address"], port)
		}
	case "leave":
		for _, in := range instancesNamed(cloud, args[2]) {
			cloud.Leave(args[1], in.ID)
		}
	case "group":
		g := sandbox.ScalingGroup{Driver: driver, Account: account, Place: place, Name: args[1]}
		g.Pools = strings.Fields(k["pools"])
		setGroup(&g, k)
		cloud.AddScalingGroup(g)
	case "set":
		cloud.UpdateScalingGroup(args[1], func(g *sandbox.ScalingGroup) { setGroup(g, k) })
	case "show":
		fmt.Fprintln(ts.Stdout(), strings.Join(cloud.DescribeBalancing(), "\n"))
	case "await":
		eventually(ts, args[1], func() bool { return strings.Contains(strings.Join(cloud.DescribeBalancing(), "\n"), args[1]) })
	default:
		ts.Fatalf("unknown: balancer %s", args[0])
	}
}

func setGroup(g *sandbox.ScalingGroup, settings map[string]string) {
	for key, value := range settings {
		switch key {
		case "min":
			g.MinSize, _ = strconv.Atoi(value)
		case "max":
			g.MaxSize, _ = strconv.Atoi(value)
		case "heals":
			g.Heals = true
		case "classic":
			g.ClassicBalancer = value
		case "suspended":
			g.Suspended = strings.Fields(value)
		case "refresh":
			g.Refresh = value
		}
	}
}

func instancesNamed(cloud *sandbox.Cloud, glob string) (found []sandbox.Instance) {
	cloud.Update(func(s *sandbox.State) {
		for _, in := range s.Instances {
			if matches, _ := path.Match(glob, in.Name); matches {
				found = append(found, in)
			}
		}
	})
	return found
}

// traffic is a real load balancer in front of a web server for each host, and clients that never pause.
type traffic struct {
	stop           func()
	served, failed atomic.Int64
}

// cmdTraffic is "traffic start POOL", and "traffic stop", which prints how many requests were served and how many failed.
func cmdTraffic(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	if args[0] == "stop" {
		w.traffic.stop()
		fmt.Fprintf(ts.Stdout(), "served=%d failed=%d\n", w.traffic.served.Load(), w.traffic.failed.Load())
		return
	}
	servers := map[string]*url.URL{}
	for _, in := range instancesNamed(w.cloud, "*") {
		server := httptest.NewServer(webServer(in.Host))
		ts.Defer(server.Close)
		servers[in.ID], _ = url.Parse(server.URL)
	}
	balancer := httptest.NewServer(loadBalancer(func() []string { return w.cloud.Serving(args[1]) }, servers))
	ts.Defer(balancer.Close)
	w.traffic = sendTraffic(balancer)
	ts.Defer(w.traffic.stop)
}

// webServer takes a moment over each request, and drops it if the host is down at either end of that.
func webServer(host *sandbox.Host) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) {
		wasDown := host.IsRebooting()
		time.Sleep(20 * time.Millisecond)
		if wasDown || host.IsRebooting() {
			panic(http.ErrAbortHandler)
		}
	}
}

// loadBalancer sends each request to the next of the instances that serve. It does not try another if that fails.
func loadBalancer(serving func() []string, servers map[string]*url.URL) http.HandlerFunc {
	var turn atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		ids := serving()
		if len(ids) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy := httputil.NewSingleHostReverseProxy(servers[ids[int(turn.Add(1))%len(ids)]])
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxy.ServeHTTP(w, r)
	}
}

func sendTraffic(balancer *httptest.Server) *traffic {
	const clients = 2
	t := new(traffic)
	var stopped atomic.Bool
	var sending sync.WaitGroup
	for range clients {
		sending.Go(func() {
			for !stopped.Load() {
				reply, err := balancer.Client().Get(balancer.URL)
				if err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK {
					t.served.Add(1)
				} else {
					t.failed.Add(1)
				}
			}
		})
	}
	t.stop = func() {
		stopped.Store(true)
		sending.Wait()
	}
	return t
}
