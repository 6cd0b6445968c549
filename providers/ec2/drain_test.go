package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/providers"
)

// A drainFixture is a cloud with AWS's real delays, on a simulated clock.
type drainFixture struct {
	*testing.T
	cloud     *sandbox.Cloud
	instances []providers.Instance
	account   *account
}

func withDrainFixture(t *testing.T, hosts int, test func(f *drainFixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &drainFixture{T: t, cloud: sandbox.NewCloud()}
		f.cloud.Update(func(s *sandbox.State) { s.Latency = 50 * time.Millisecond })
		for i := range hosts {
			f.instances = append(f.instances, providers.Instance{
				Driver: "ec2", Account: sandbox.DefaultAccount, Region: "eu-west-1", Zone: "eu-west-1a", Network: "vpc-1",
				ID: fmt.Sprint("i-", i), Name: fmt.Sprint("h", i), State: "running", ScalingGroup: "fleet",
			})
			f.cloud.Add(sandbox.Instance{Instance: f.instances[i]})
		}
		f.restart()
		test(f)
	})
}

// restart forgets all that the driver knows, as a new process does.
func (f *drainFixture) restart() {
	f.account = &account{cfg: aws.Config{
		Credentials:  credentials.NewStaticCredentialsProvider("a", "b", ""),
		HTTPClient:   &http.Client{Transport: testkit.Transport{Handler: f.cloud.Handler()}},
		BaseEndpoint: new("http://127.0.0.1"),
		Retryer:      newRetryer,
	}}
}

func (f *drainFixture) addPool(p sandbox.Pool) {
	p.Driver, p.Account, p.Place, p.VPC, p.Port = "ec2", sandbox.DefaultAccount, "eu-west-1", cmp.Or(p.VPC, "vpc-1"), 80
	p.Delay, p.Interval = 5*time.Minute, 30*time.Second
	f.cloud.AddPool(p)
}

func (f *drainFixture) addScalingGroup() {
	f.addPool(sandbox.Pool{Name: "web"})
	f.cloud.AddScalingGroup(sandbox.ScalingGroup{
		Driver: "ec2", Account: sandbox.DefaultAccount, Place: "eu-west-1", Name: "fleet", Pools: []string{"web"}, Heals: true,
	})
}

// scan returns the memberships of the first instance.
func (f *drainFixture) scan() []providers.Membership {
	found, err := f.account.Memberships(f.Context(), f.instances)
	if err != nil {
		f.Fatal(err)
	}
	return found["i-0"]
}

// each calls Remove or Restore for the memberships in their order, and returns the first error.
func each(ctx context.Context, act func(context.Context, providers.Membership) error, all []providers.Membership) error {
	for _, m := range all {
		if err := act(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (f *drainFixture) state() string { return strings.Join(f.cloud.DescribeBalancing(), "\n") }

func (f *drainFixture) fail(action string, times int64, fault sandbox.Fault) {
	var count atomic.Int64
	f.cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			if r.Action == action && count.Add(1) <= times {
				return &fault
			}
			return nil
		}
	})
}

func (f *drainFixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, want an error with %q", err, text)
	}
}

const always = 1 << 60

func TestAThousandTargetGroupsAndTwoHundredHostsAreNotThrottled(t *testing.T) {
	withDrainFixture(t, 200, func(f *drainFixture) {
		for i := range 1000 {
			f.addPool(sandbox.Pool{Name: fmt.Sprint("pool", i)})
		}
		for i, in := range f.instances {
			f.cloud.Join(fmt.Sprint("pool", i%10*100), in.ID, "", 8080)
		}
		whole := f.state()
		began := time.Now()
		found, err := f.account.Memberships(f.Context(), f.instances)
		if err != nil || len(found) != 200 {
			f.Fatalf("found %d: %v", len(found), err)
		}
		f.Logf("the scan took %d requests, and %s on the simulated clock", len(f.cloud.TakeRequests()), time.Since(began))
		var hosts sync.WaitGroup
		for _, memberships := range found {
			hosts.Go(func() {
				m := memberships[0]
				if err := errors.Join(f.account.Remove(f.Context(), m), f.account.Restore(f.Context(), m)); err != nil {
					f.Error(err)
				}
			})
		}
		hosts.Wait()
		// Each host alone would poll about 80 times.
		requests := len(f.cloud.TakeRequests())
		f.Logf("draining and restoring took %d requests", requests)
		if f.cloud.Throttled() > 0 || requests > 200*15 {
			f.Errorf("%d of %d requests were throttled", f.cloud.Throttled(), requests)
		}
		if f.state() != whole {
			f.Error("the groups are not as they were")
		}
	})
}

func TestEachStepCanBeFinishedOrUndoneFromAnyPoint(t *testing.T) {
	cuts := []time.Duration{0, 60 * time.Millisecond, 110 * time.Millisecond, 200 * time.Millisecond, time.Minute, time.Hour}
	for _, isScaled := range []bool{false, true} {
		for _, cut := range cuts {
			t.Run(fmt.Sprint(isScaled, cut), func(t *testing.T) {
				withDrainFixture(t, 2, func(f *drainFixture) {
					if isScaled {
						f.addScalingGroup()
					} else {
						f.addPool(sandbox.Pool{Name: "web"})
						f.cloud.Join("web", "i-0", "", 8080)
						f.cloud.Join("web", "i-1", "", 8080)
					}
					f.cutShortAndFinish(f.scan(), cut)
				})
			})
		}
	}
}

// cutShortAndFinish kills the driver during a removal and during a restore, and lets another go in each direction.
func (f *drainFixture) cutShortAndFinish(memberships []providers.Membership, cut time.Duration) {
	whole := f.state()
	do := func(isRemoval bool, limit time.Duration) error {
		f.restart()
		ctx, cancel := context.WithCancel(f.Context())
		defer time.AfterFunc(limit, cancel).Stop()
		if isRemoval {
			return each(ctx, f.account.Remove, memberships)
		}
		return each(ctx, f.account.Restore, memberships)
	}
	for _, step := range [][2]bool{{true, false}, {true, true}, {false, true}, {false, false}} {
		_ = do(step[0], cut)
		err := do(step[1], 24*time.Hour)
		isOut := !strings.Contains(f.state(), "h0:") && !strings.Contains(f.state(), "terminated")
		if err != nil || step[1] && !isOut || !step[1] && f.state() != whole {
			f.Fatalf("after %v: %v\n%s", step, err, f.state())
		}
	}
}

func TestAStandbyRequestIsRepeatedOnlyIfItHadNoEffect(t *testing.T) {
	for name, fault := range map[string]sandbox.Fault{
		"a lost reply": {Status: http.StatusInternalServerError, Code: "InternalFailure", Late: true},
		"contention":   {Status: http.StatusInternalServerError, Code: "ResourceContention"},
		"throttling":   {Status: http.StatusBadRequest, Code: "Throttling"},
	} {
		t.Run(name, func(t *testing.T) {
			withDrainFixture(t, 3, func(f *drainFixture) {
				f.addScalingGroup()
				f.fail("EnterStandby", 1, fault)
				err := each(f.Context(), f.account.Remove, f.scan())
				isOther := func(r sandbox.Request) bool { return r.Action != "EnterStandby" }
				sent := len(slices.DeleteFunc(f.cloud.TakeRequests(), isOther))
				if err != nil || !strings.Contains(f.state(), "desired=2 suspended=[] h0=Standby") || (sent == 1) != fault.Late {
					f.Errorf("%v, after %d requests:\n%s", err, sent, f.state())
				}
			})
		})
	}
}

func healthReply(state, reason string) sandbox.Fault {
	return sandbox.Fault{Status: http.StatusOK, Body: "<DescribeTargetHealthResponse><DescribeTargetHealthResult>" +
		"<TargetHealthDescriptions><member><Target><Id>i-0</Id><Port>80</Port></Target><TargetHealth><State>" + state +
		"</State><Reason>" + reason + "</Reason></TargetHealth></member></TargetHealthDescriptions>" +
		"</DescribeTargetHealthResult></DescribeTargetHealthResponse>"}
}

func TestAWaitEndsAndNamesTheState(t *testing.T) {
	for _, test := range []struct {
		name      string
		fault     sandbox.Fault
		isRemoval bool
		want      string
	}{
		{"it never leaves", healthReply("healthy", ""), true, `it is still "healthy" after 6m0s`},
		{"stopped is not out", healthReply("unused", "Target.InvalidState"), true, `still "unused: Target.InvalidState"`},
		{"it drains for ever", healthReply("draining", ""), true, `it is still "draining" after 1h6m0s`},
		{"never healthy", healthReply("unhealthy", "Target.Timeout"), false, `still "unhealthy: Target.Timeout" after 7m0s`},
		{"a new state", healthReply("resting", ""), false, `the state "resting", which roster did not expect`},
		{"a proxy's page", sandbox.Fault{Status: http.StatusOK, Body: "<html></html>"}, true, "deserialization failed"},
		{"no answer", sandbox.Fault{Stall: true}, true, "DescribeTargetHealth got no answer within 3m0s"},
	} {
		t.Run(test.name, func(t *testing.T) {
			withDrainFixture(t, 1, func(f *drainFixture) {
				f.addPool(sandbox.Pool{Name: "web"})
				f.cloud.Join("web", "i-0", "", 0)
				m := f.scan()[0]
				f.fail("DescribeTargetHealth", always, test.fault)
				if test.isRemoval {
					f.wantError(f.account.Remove(f.Context(), m), test.want)
				} else {
					f.wantError(f.account.Restore(f.Context(), m), test.want)
				}
			})
		})
	}
}

func TestATargetThatAControllerPutsBackIsNotDrained(t *testing.T) {
	withDrainFixture(t, 1, func(f *drainFixture) {
		f.addPool(sandbox.Pool{Name: "web"})
		f.cloud.Join("web", "i-0", "", 0)
		time.AfterFunc(time.Minute, func() { f.cloud.Join("web", "i-0", "", 0) })
		f.wantError(f.account.Remove(f.Context(), f.scan()[0]), "something else has registered it")
	})
}

func TestAWaitOutlastsAnOutageOfTheService(t *testing.T) {
	withDrainFixture(t, 1, func(f *drainFixture) {
		f.addPool(sandbox.Pool{Name: "web"})
		f.cloud.Join("web", "i-0", "", 0)
		time.AfterFunc(time.Minute, func() {
			f.fail("DescribeTargetHealth", 50, sandbox.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"})
		})
		if err := f.account.Remove(f.Context(), f.scan()[0]); err != nil {
			f.Error(err)
		}
	})
}

func TestARestoreOutlastsAStandbyRequestThatDoesNotShowYet(t *testing.T) {
	withDrainFixture(t, 2, func(f *drainFixture) {
		f.addScalingGroup()
		memberships, whole := f.scan(), f.state()
		late := f.account.balancerAPI("eu-west-1").scalingGroup("fleet")
		time.AfterFunc(2*time.Second, func() { _ = late.enterStandby(f.Context(), []string{"i-0"}) })
		err := each(f.Context(), f.account.Restore, memberships)
		time.Sleep(time.Hour)
		if err != nil || f.state() != whole {
			f.Errorf("%v:\n%s", err, f.state())
		}
	})
}

func TestOnlyAnInvalidRequestShowsThatAPermissionIsThere(t *testing.T) {
	withDrainFixture(t, 2, func(f *drainFixture) {
		f.addScalingGroup()
		m := f.scan()[0]
		for code, failures := range map[string]int{"ValidationError": 0, "AccessDenied": 1, "ExpiredToken": 1} {
			f.fail("ExitStandby", 1, sandbox.Fault{Status: http.StatusBadRequest, Code: code})
			if got := f.account.CheckDrain(f.Context(), m); len(got) != failures {
				f.Errorf("%s: got %v", code, got)
			}
		}
	})
}

func TestScan(t *testing.T) {
	withDrainFixture(t, 60, func(f *drainFixture) {
		f.cloud.Update(func(s *sandbox.State) {
			s.PageSize = 2
			s.Instances[0].IPv6 = "2001:db8::1"
		})
		f.addScalingGroup()
		f.cloud.Join("web", "i-0", "", 8443) // the Auto Scaling group knows nothing of this port
		for _, p := range []sandbox.Pool{
			{Name: "idle", Unused: true}, {Name: "unchecked", NoChecks: true}, {Name: "elsewhere", VPC: "vpc-2"},
		} {
			f.addPool(p)
			f.cloud.Join(p.Name, "i-0", "", 0)
		}
		f.addPool(sandbox.Pool{Name: "six", ByIP: true})
		f.cloud.Join("six", "i-0", "2001:0db8:0::1", 0)
		var got []string
		for _, m := range f.scan() {
			got = append(got, fmt.Sprintf("%s/%s/%s", m, m.Health, m.Through))
		}
		want := []string{
			"Auto Scaling group fleet (by standby)/healthy/",
			"target group web (port 80)/healthy/Auto Scaling group fleet",
			"target group web (port 8443)/healthy/",
			"target group idle (port 80)//",
			"target group unchecked (port 80)/healthy/",
			"target group six ([2001:0db8:0::1]:80)/healthy/",
		}
		if !slices.Equal(got, want) {
			f.Errorf("got %q", got)
		}
		for _, action := range []string{"DescribeAutoScalingInstances", "DescribeTargetGroups", "DescribeTargetHealth"} {
			for _, body := range []string{"", fmt.Sprintf("<%[1]sResponse><%[1]sResult/></%[1]sResponse>", action)} {
				f.restart()
				f.fail(action, 1, sandbox.Fault{Status: http.StatusOK, Body: cmp.Or(body, " ")})
				if _, err := f.account.Memberships(f.Context(), f.instances); err == nil {
					f.Errorf("%q from %s counted as a complete scan", body, action)
				}
			}
		}
	})
}
