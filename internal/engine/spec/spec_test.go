package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/config/options"
)

// parseRollout reads settings such as "batch=2 reboot=true".
func parseRollout(t *testing.T, settings string) (r Rollout) {
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == key })
		if err := Settings[i].Field(&r).Set(value); err != nil {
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
		err := parseRollout(t, settings).Check()
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", settings, err, want)
		}
	}
}

func TestCoupled(t *testing.T) {
	for settings, want := range map[string]bool{
		"": false, "health=x after=y": false,
		"before=y": true, "reboot=true": true, "canary=1": true, "batch_by=zone": true, "max_fail=0": true,
	} {
		if parseRollout(t, settings).HostsDependOnEachOther() != want {
			t.Errorf("%q: want %t", settings, want)
		}
	}
}

func TestOnlyARolloutRefusesAPlainReboot(t *testing.T) {
	for settings, refused := range map[string]bool{
		"": false, "health=x": false,
		"batch=1": true, "after=x": true, "reboot=true": true,
	} {
		if err := parseRollout(t, settings).CheckCommand("true && ./fake/reboot"); (err != nil) != refused {
			t.Errorf("%q: got %v", settings, err)
		}
	}
}

func TestEverySettingHasAFieldWithItsKey(t *testing.T) {
	for _, setting := range Settings {
		r := parseRollout(t, setting.Key+"="+cmp.Or(map[string]string{"until": "1h"}[setting.Key], "1"))
		encoded, _ := json.Marshal(r)
		if !strings.HasPrefix(string(encoded), `{"`+setting.Key+`":`) || len(r.Texts()) != 1 {
			t.Errorf("%s is stored as %s, and reads back as %v", setting.Key, encoded, r.Texts())
		}
	}
}

func TestASpecIsStoredByteForByte(t *testing.T) {
	const notUTF8 = "caf\xe9 100%25 \n"
	build := func() Spec {
		return Spec{
			Dir: notUTF8,
			Work: Work{Command: &Command{
				Line:   notUTF8,
				Script: []byte(notUTF8),
				Env:    []string{notUTF8},
				OKExit: Statuses{2},
			}},
			Rollout: parseRollout(t, "batch=25% max_fail=0 pause=90 before=\xff"),
			Access:  Access{Maps: []string{notUTF8}, Port: 2222},
		}
	}
	original := build()
	encoded, err := json.Marshal(original)
	var decoded Spec
	if err := errors.Join(err, json.Unmarshal(encoded, &decoded)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(decoded, build()) || !reflect.DeepEqual(original, build()) {
		t.Errorf("%s is read back as %+v, and the original is now %+v", encoded, decoded, original)
	}
}

func TestWork(t *testing.T) {
	site := Copy{From: "site", To: "www"}
	for want, work := range map[string]Work{
		"command true true: run uptime":                   {Command: &Command{Line: "uptime"}},
		"command true true: run --script fix -n":          {Command: &Command{ScriptPath: "fix", Line: "-n"}},
		"command true true: run, only to reboot":          {Command: &Command{}},
		"put true true: put site www --sync --delete":     {Put: &Put{Copy: site, Delete: true}},
		"put false false: put site www":                   {Put: &Put{Copy: site, Check: true}},
		"get true false: get site www":                    {Get: &Get{site}},
		"apply true true: apply nginx":                    {Apply: &Apply{Tasks: []string{"nginx"}}},
		"command true true: job nightly: (only a reboot)": {Job: "nightly", Command: &Command{}},
		"put true true: put site www --then reload":       {Put: &Put{Copy: site}, Command: &Command{Line: "reload"}},
	} {
		if got := fmt.Sprintf("%s %t %t: %s", work.Kind(), work.IsRecorded(), work.Changes(), work); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFlagsGivenNowWinOverStoredOnes(t *testing.T) {
	stored := Access{
		User:      "old",
		Port:      2222,
		Providers: []string{"aws"},
		Options:   options.Given{Parallel: "5", Timeout: "1m"},
	}
	now := Access{User: "new", Options: options.Given{Parallel: "1"}}
	want := Access{
		User:      "new",
		Port:      2222,
		Providers: []string{"aws"},
		Options:   options.Given{Parallel: "1", Timeout: "1m"},
	}
	if got := now.WithDefaults(stored); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestStatuses(t *testing.T) {
	tests := []struct {
		text string
		want string // "" if the text is refused
	}{
		{"2", "2"},
		{"2, 100", "2,100"},
		{"255", "255"},
		{"256", ""},
		{"-1", ""},
		{"two", ""},
	}
	for _, test := range tests {
		var statuses Statuses
		err := statuses.Set(test.text)
		if got := statuses.String(); got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("Set(%q) gave %q and %v, want %q", test.text, got, err, test.want)
		}
	}
}

func TestLocal(t *testing.T) {
	workingDir := t.TempDir()
	t.Chdir(workingDir)
	tests := []struct{ dir, path, want string }{
		{"/srv", "site", "/srv/site"},
		{"/srv", "site/.", "/srv/site/."},
		{"/srv", "/etc/motd", "/etc/motd"},
		{"", "site", "site"},
		{workingDir, "site", "site"},
	}
	for _, test := range tests {
		s := Spec{Dir: test.dir}
		if got := s.Local(test.path); got != test.want {
			t.Errorf("%q in %q: got %q, want %q", test.path, test.dir, got, test.want)
		}
	}
}

func TestInputIsSplitIntoKeysAndSecrets(t *testing.T) {
	input := Input{Env: []string{"TOKEN=a=b"}, Vars: []string{"db.password=c"}, Secrets: []string{"d"}}
	if got, want := input.AllSecrets(), []string{"d", "c", "a=b"}; !slices.Equal(got, want) {
		t.Errorf("the secrets are %q, want %q", got, want)
	}
	if got, want := Keys(input.Env), []string{"TOKEN"}; !slices.Equal(got, want) {
		t.Errorf("the keys are %q, want %q", got, want)
	}
}

func TestDeadline(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	start := time.Date(2030, 3, 30, 23, 0, 0, 0, berlin) // the clocks go forward that night
	for text, want := range map[string]time.Duration{"05:00": 5 * time.Hour, "23:30": 30 * time.Minute,
		"90m": 90 * time.Minute} {
		var d Deadline
		if err := d.Set(text); err != nil || d.After(start).Sub(start) != want {
			t.Errorf("%s: got %s, %v", text, d.After(start), err)
		}
	}
	for _, text := range []string{"5", "25:00", "5am", ""} {
		if err := new(Deadline).Set(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
