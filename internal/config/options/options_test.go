package options

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

func resolve(t *testing.T, key, flag, variable, configured string) (Values, error) {
	var given Given
	*given.Flag(key).Text = flag
	t.Setenv("ROSTER_"+strings.ToUpper(key), variable)
	section := map[string]*tree.Node{}
	if configured != "" {
		section[key] = &tree.Node{Text: configured, Origin: roster.Origin{File: "/conf/config.yaml", Line: 7}}
	}
	return Resolve(given, section)
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheConfig(t *testing.T) {
	tests := []struct {
		flag, variable, configured string
		want                       time.Duration
	}{
		{"1", "2", "3", time.Second},
		{"", "2", "3", 2 * time.Second},
		{"", "", "3", 3 * time.Second},
		{"", "", "", 15 * time.Second},
	}
	for _, test := range tests {
		got, err := resolve(t, "connect_timeout", test.flag, test.variable, test.configured)
		if err != nil || got.ConnectTimeout != test.want {
			t.Errorf("%+v: got %s, %v", test, got.ConnectTimeout, err)
		}
	}
	if got, _ := resolve(t, "timeout", "0", "", "5m"); got.Timeout != 0 {
		t.Errorf("a flag of 0 did not lift the config's timeout: got %s", got.Timeout)
	}
}

func TestAMistakeNamesItsSource(t *testing.T) {
	for want, sources := range map[string][3]string{
		"--parallel: ": {"x", "2", "3"}, "ROSTER_PARALLEL: ": {"", "0", "3"},
	} {
		if _, err := resolve(t, "parallel", sources[0], sources[1], sources[2]); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", sources, err)
		}
	}
}

func TestDefaultsAndPaths(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	want := Values{
		Parallel:         100,
		ConnectTimeout:   15 * time.Second,
		DiscoveryTimeout: time.Minute,
		StateDir:         "/state/roster",
		History:          30 * 24 * time.Hour,
	}
	if got, err := resolve(t, "state_dir", "", "", ""); err != nil || got != want || Defaults() != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ := resolve(t, "state_dir", "", "", "../records"); got.StateDir != "/records" {
		t.Errorf("got %s", got.StateDir)
	}
}

func TestCheck(t *testing.T) {
	tests := []struct{ key, text, want string }{
		{"confirm_over", "0", "<nil>"},
		{"confirm_over", "-1", `"-1" is not a number of hosts`},
		{"connect_timeout", "0", `"0" must be more than zero`},
		{"host_keys", "strict", "<nil>"},
		{"host_keys", "strcit", `"strcit" is not a policy; did you mean "strict"?`},
	}
	for _, test := range tests {
		if got := fmt.Sprint(Check(test.key, test.text)); got != test.want {
			t.Errorf("%s: got %s, want %s", test.key, got, test.want)
		}
	}
}

func TestOverFillsOnlyUnsetOptions(t *testing.T) {
	got := Given{Parallel: "1"}.Over(Given{Parallel: "2", Timeout: "5m"})
	if want := (Given{Parallel: "1", Timeout: "5m"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
