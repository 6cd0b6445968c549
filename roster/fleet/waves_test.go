package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestWavesOf(t *testing.T) {
	inZone := func(zone string) *roster.Host { return &roster.Host{Instance: &providers.Instance{Zone: zone}} }
	hosts := []*roster.Host{{Absent: true}, inZone("z10"), inZone(""), inZone("z9"), inZone("z10")}
	tests := []struct {
		rollout Rollout
		want    string // each wave as {hosts limit canary}, or part of an error
	}{
		{Rollout{}, "[{[1 2 3 4] 4 false}]"},
		{Rollout{BatchBy: "zone"}, "[{[3] 1 false} {[1 4] 2 false} {[2] 1 false}]"},
		{Rollout{Canary: 3, Before: "drain"}, "[{[1 2 3] 1 true} {[4] 1 false}]"},
		{Rollout{MaxFail: new(-1)}, "cannot be negative"},
		{Rollout{BatchBy: "zoen"}, "which is not a fact"},
		{Rollout{BatchBy: "tag.Typo"}, "none of the hosts has tag.Typo"},
	}
	for _, test := range tests {
		planned, err := test.rollout.wavesOf(hosts, rollout.Outages{})
		got := fmt.Sprint(planned)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestHostsThatAreOutOfServiceComeFirstAndCount(t *testing.T) {
	hosts := []*roster.Host{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	schedule, err := Rollout{Batch: 2}.newSchedule(hosts, rollout.Outages{
		Selected: map[roster.Identity]*rollout.Earlier{hosts[2].Identity(): {}},
		Others:   []*claims.Host{{}},
	})
	if got := fmt.Sprint(schedule.Waves, schedule.OutOfService, err); got != "[{[2] 2 false} {[0 1] 2 false}] [2 -1] <nil>" {
		t.Error(got)
	}
}
