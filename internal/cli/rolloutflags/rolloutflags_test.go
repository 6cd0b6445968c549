package rolloutflags

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/roster/fleet"
)

func parse(t *testing.T, args string) *Flags {
	f, flags := new(Flags), pflag.NewFlagSet("test", pflag.ContinueOnError)
	f.Register(flags)
	f.RegisterChanges(flags)
	if err := flags.Parse(strings.Fields(args)); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestARunThatChangesNothingKeepsOnlyItsWaves(t *testing.T) {
	f := parse(t, "--batch 30% --before a --after b --health c --reboot-if d")
	if r := f.AddTo(fleet.Rollout{}, 10, nil); r.Batch != 3 || r.Before+r.After+r.Health.Command+r.Reboot.If != "abcd" || r.Reboot.Timeout != fleet.DefaultRebootTimeout {
		t.Errorf("got %+v", r)
	}
	f.DropStages()
	if r := f.AddTo(fleet.Rollout{}, 10, nil); r.Batch != 3 || r.Before+r.After != "" || r.Health != nil || r.Reboot != nil {
		t.Errorf("got %+v", r)
	}
}

func TestHostsDependOnOneAnotherWithWavesOrAFailureLimit(t *testing.T) {
	for args, want := range map[string]bool{"": false, "--health x --after y": false, "--before y": true, "--reboot": true, "--canary 1": true, "--batch-by zone": true, "--max-fail 0": true} {
		if parse(t, args).Coupled() != want {
			t.Errorf("%q: want %t", args, want)
		}
	}
}

func TestOnlyARolloutRefusesAPlainReboot(t *testing.T) {
	for args, refused := range map[string]bool{"": false, "--health x": false, "--batch 1": true, "--after x": true, "--reboot": true} {
		if err := parse(t, args).CheckCommand("true && ./fake/reboot"); (err != nil) != refused {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
