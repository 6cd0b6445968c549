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
	for want, places := range map[time.Duration][3]string{1: {"1", "2", "3"}, 2: {"", "2", "3"}, 3: {"", "", "3"}, 15: {}} {
		got, err := resolve(t, "connect_timeout", places[0], places[1], places[2])
		if err != nil || got.ConnectTimeout != want*time.Second {
			t.Errorf("%q: got %s, %v", places, got.ConnectTimeout, err)
		}
	}
	if got, _ := resolve(t, "timeout", "0", "", "5m"); got.Timeout != 0 {
		t.Errorf("a flag of 0 did not lift the config's timeout: got %s", got.Timeout)
	}
}

func TestAMistakeNamesItsPlace(t *testing.T) {
	for want, places := range map[string][3]string{
		"--parallel: ": {"x", "2", "3"}, "ROSTER_PARALLEL: ": {"", "0", "3"},
	} {
		if _, err := resolve(t, "parallel", places[0], places[1], places[2]); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", places, err)
		}
	}
}

func TestDefaultsAndPaths(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	want := Values{Parallel: 100, ConnectTimeout: 15 * time.Second, DiscoveryTimeout: time.Minute, StateDir: "/state/roster", History: 30 * 24 * time.Hour}
	if got, err := resolve(t, "state_dir", "", "", ""); err != nil || got != want || Defaults() != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ := resolve(t, "state_dir", "", "", "../records"); got.StateDir != "/records" {
		t.Errorf("got %s", got.StateDir)
	}
}
