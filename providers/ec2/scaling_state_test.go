package ec2

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/providers"
)

// groupOf returns a group with a member for each word, and those that are leaving. A word is the member's zone,
// followed by any weight, "-" if it is leaving and "s" if it is in standby.
func groupOf(members string, least int32, zones ...string) (*scalingState, []providers.Membership) {
	s := &scalingState{types.AutoScalingGroup{MinSize: &least, DesiredCapacity: new(int32), AvailabilityZones: zones}}
	var leaving []providers.Membership
	for i, word := range strings.Fields(members) {
		in := types.Instance{InstanceId: new(fmt.Sprint(i)), AvailabilityZone: new(word[:1]), LifecycleState: "Standby"}
		in.WeightedCapacity = new(strings.Trim(word[1:], "-s"))
		if !strings.Contains(word, "s") {
			in.LifecycleState = "InService"
			*s.DesiredCapacity += int32(weightOf(in))
		}
		s.Instances = append(s.Instances, in)
		if strings.Contains(word, "-") {
			leaving = append(leaving, providers.Membership{InstanceID: *in.InstanceId})
		}
	}
	return s, leaving
}

func TestObstaclesToStandby(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		members, zones string
		least          int32
		want           string
	}{
		{"a- a b b", "a b", 3, ""},
		{"a- a b b", "a b", 4, "MinSize=3"},
		{"a- a b- b", "a b", 3, "MinSize=2"},
		{"a-s a b- b", "a b", 2, ""},
		{"a- a- a b- b b", "a b", 0, "AZRebalance=suspended"}, // the host in b may be back first
		{"a- a- b b", "a b", 0, "AZRebalance=suspended"},
		{"as a- b b", "a b", 0, "AZRebalance=suspended"},
		{"a a b-", "a b", 3, "MinSize=2 AZRebalance=suspended"},
		{"a- a b b", "a b c", 0, ""}, // the empty zone is no further behind
		{"a4- a4 b4 b4", "a b", 13, "MinSize=12"},
	} {
		s, leaving := groupOf(test.members, test.least, strings.Fields(test.zones)...)
		var got []string
		for _, obstacle := range s.obstacles(leaving) {
			got = append(got, obstacle.Fix.Setting+"="+obstacle.Fix.To)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

// moto is a witness for the shape of the requests that change a group, and not for what they do.
func TestMotoTakesTheRequestsAboutAnAutoScalingGroup(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	moto := interop.StartMoto(t)
	send := func(action string, parameters ...string) {
		moto.Call("123456789012", "us-east-1", "autoscaling:"+action, "RequestId", parameters...)
	}
	send("CreateLaunchConfiguration", "LaunchConfigurationName=c", "ImageId=ami-1", "InstanceType=t3.small")
	send("CreateAutoScalingGroup", "AutoScalingGroupName=fleet", "LaunchConfigurationName=c",
		"MinSize=2", "MaxSize=2", "AvailabilityZones.member.1=us-east-1a")
	accounts, err := open(t.Context(), new(configCache),
		settings{Regions: []string{"us-east-1"}, AccessKeyID: "a", SecretAccessKey: "b", Endpoint: moto.URL})
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	a := accounts[0].Provider.(*account)
	instances, err := a.List(t.Context(), providers.Query{})
	check(err)
	found, err := a.Memberships(t.Context(), instances)
	check(err)
	m := found[instances[0].ID][0]
	want := func(state string) {
		t.Helper()
		s, err := a.balancerAPI("us-east-1").scalingGroup("fleet").state.Fresh(t.Context())
		check(err)
		health := healthOf(s.instance(m.Member))
		got := fmt.Sprintf("%s %s %d %s", s.setting(minSize), s.setting(azRebalance), *s.DesiredCapacity, health)
		if got != state {
			t.Errorf("got %q, want %q", got, state)
		}
	}
	lower := providers.Adjustment{Group: m.Group, Setting: minSize, From: "2", To: "1"}
	suspend := providers.Adjustment{Group: m.Group, Setting: azRebalance, From: processActive, To: processSuspended}
	check(a.Adjust(t.Context(), lower))
	check(a.Adjust(t.Context(), suspend))
	check(a.Remove(t.Context(), m))
	check(a.Remove(t.Context(), m)) // moto would lower the capacity again, if it were asked to
	want("1 suspended 1 Standby")
	check(a.Restore(t.Context(), m))
	check(a.Restore(t.Context(), m))
	check(a.Adjust(t.Context(), suspend.Reversed()))
	check(a.Adjust(t.Context(), lower.Reversed()))
	want("2 active 2 healthy")
}
