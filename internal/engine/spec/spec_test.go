package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/config/options"
)

// rolloutOf reads settings such as "batch=2 reboot=true".
func rolloutOf(t *testing.T, settings string) (r Rollout) {
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == key })
		if err := Settings[i].Of(&r).Set(value); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func TestCheck(t *testing.T) {
	for settings, want := range map[string]string{
		"":                             "",
		"batch=25% pause=5":            "",
		"canary=-1":                    "cannot be -1",
		"batch=0":                      "cannot be 0",
		"batch_by=zoen":                `did you mean "zone"`,
		"pause=5":                      "needs --canary or --batch",
		"reboot=true reboot_if=x":      "use only one of",
		"reboot_command=x":             "needs --reboot",
		"reboot=true reboot_timeout=0": "cannot be 0",
	} {
		if err := rolloutOf(t, settings).Check(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", settings, err, want)
		}
	}
}

func TestHostsDependOnOneAnotherWithWavesOrAFailureLimit(t *testing.T) {
	for settings, want := range map[string]bool{
		"": false, "health=x after=y": false,
		"before=y": true, "reboot=true": true, "canary=1": true, "batch_by=zone": true, "max_fail=0": true,
	} {
		if rolloutOf(t, settings).Coupled() != want {
			t.Errorf("%q: want %t", settings, want)
		}
	}
}

func TestOnlyARolloutRefusesAPlainReboot(t *testing.T) {
	for settings, refused := range map[string]bool{
		"": false, "health=x": false,
		"batch=1": true, "after=x": true, "reboot=true": true,
	} {
		if err := rolloutOf(t, settings).CheckCommand("true && ./fake/reboot"); (err != nil) != refused {
			t.Errorf("%q: got %v", settings, err)
		}
	}
}

func TestEverySettingHasAFieldWithItsKey(t *testing.T) {
	for _, setting := range Settings {
		r := rolloutOf(t, setting.Key+"=1")
		encoded, _ := json.Marshal(r)
		if !strings.HasPrefix(string(encoded), `{"`+setting.Key+`":`) || len(r.Texts()) != 1 {
			t.Errorf("%s is stored as %s, and reads back as %v", setting.Key, encoded, r.Texts())
		}
	}
}

func TestASpecIsStoredByteForByte(t *testing.T) {
	const odd = "caf\xe9 100%25 \n"
	build := func() Spec {
		return Spec{
			Dir:     odd,
			Work:    Work{Command: &Command{Line: odd, Script: []byte(odd), Env: []string{odd}, OKExit: Statuses{2}}},
			Rollout: rolloutOf(t, "batch=25% max_fail=0 pause=90 before=\xff"),
			Access:  Access{Maps: []string{odd}, Port: 2222},
		}
	}
	original := build()
	encoded, err := json.Marshal(original)
	var again Spec
	if err := errors.Join(err, json.Unmarshal(encoded, &again)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(again, build()) || !reflect.DeepEqual(original, build()) {
		t.Errorf("%s is read back as %+v, and the original is now %+v", encoded, again, original)
	}
}

func TestWork(t *testing.T) {
	site := Copy{From: "site", To: "www"}
	for want, work := range map[string]Work{
		"command true true: run uptime":               {Command: &Command{Line: "uptime"}},
		"command true true: run --script fix -n":      {Command: &Command{ScriptPath: "fix", Line: "-n"}},
		"command true true: run, only to reboot":      {Command: &Command{}},
		"put true true: put site www --sync --delete": {Put: &Put{Copy: site, Delete: true}},
		"put false false: put site www":               {Put: &Put{Copy: site, Check: true}},
		"get true false: get site www":                {Get: &Get{site}},
		"apply true true: apply nginx":                {Apply: &Apply{Tasks: []string{"nginx"}}},
		"job true true: job nightly: (only a reboot)": {Job: "nightly"},
	} {
		if got := fmt.Sprintf("%s %t %t: %s", work.Kind(), work.IsRecorded(), work.Changes(), work); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFlagsGivenNowWinOverStoredOnes(t *testing.T) {
	stored := Access{User: "old", Port: 2222, Providers: []string{"aws"}, Options: options.Given{Parallel: "5", Timeout: "1m"}}
	now := Access{User: "new", Options: options.Given{Parallel: "1"}}
	want := Access{User: "new", Port: 2222, Providers: []string{"aws"}, Options: options.Given{Parallel: "1", Timeout: "1m"}}
	if got := now.Over(stored); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
