package schedule

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
)

func parseJob(text string) (*Job, error) {
	d, err := yamlfile.Parse("f", []byte(text), yamlfile.MaxSize)
	if d == nil {
		return nil, cmp.Or(err, errors.New("it is empty"))
	}
	var dec yamlfile.Decoder
	j := decodeJob(&dec, new(config.Config), yamlfile.Rekey(d, "j"))
	return j, dec.Err
}

// errorContains reports whether err's message contains want or, if want is empty, whether err is nil.
func errorContains(err error, want string) bool {
	if err == nil {
		return want == ""
	}
	return want != "" && strings.Contains(err.Error(), want)
}

func TestMistakesInAJob(t *testing.T) {
	for keys, want := range map[string]string{
		"reboot: true":                           "",
		"reboot: no":                             "needs one of a command and apply, or else put, patch or a reboot",
		"reboot: true, durable: true":            "durable needs a command or apply",
		"patch: true, command: x":                "cannot also have a command",
		"patch: true, security: true":            "security belongs under patch",
		"patch: {securty: true}":                 `did you mean "security"`,
		"patch: {no_reboot: true}, reboot: true": "--no-reboot cannot be used with --reboot",
		"patch: {exclude: ['a b']}":              "is not one package's name",
		"command: x, canary: one":                "canary: write a whole number",
		"command: x, batch: 0":                   "--batch cannot be 0",
		"command: x, max_fail: 120%":             "max_fail: write a number of hosts",
		"command: x, batch_by: zoen":             `did you mean "zone"`,
		"command: x, batch-by: zone":             `did you mean "batch_by"`,
		"command: x, reboot_command: y":          "needs --reboot",
		"command: x, reboot_if: ''":              "reboot_if",
		"command: x, splay: soon":                "splay: ",
		"command: x, timezone: Europe/Atlantis":  "is not the name of a zone",
		"command: x, timezone: Local":            "is not the name of a zone",
		"command: x, timezone: ../../passwd":     "is not the name of a zone",
	} {
		_, err := parseJob("{every: 1h, " + keys + "}")
		if !errorContains(err, want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

// notSavedByAdd matches a job that may have a key which only a person writes. An escape can spell any key.
var notSavedByAdd = regexp.MustCompile(
	`patch|put|script|env|vars|ok_exit|limit|require_all|out_dir|sudo_user|tty|raw|parallel|connect_timeout|job|\\`)

// FuzzJob checks that no job makes the reader panic, and that one which "schedule add" could write reads back the same.
func FuzzJob(f *testing.F) {
	f.Add(`{cron: "0 3 * * sun", timezone: Europe/Berlin, splay: 30m, command: "a\nb", timeout: 0, sudo: yes,
durable: true, canary: 1, batch: 25%, batch_by: zone, pause: 010, max_fail: 0, health: "true", health_timeout: 5m,
before: ./x, after: "1", reboot_if: "no", reboot_command: z, reboot_timeout: 1h}`)
	f.Add("{every: 1d, apply: [a, b], reboot: true}")
	f.Add("{every: 7d, patch: {security: true, exclude: [a*]}, drain: true, adjust_group: yes, until: '05:00'}")
	f.Add("{every: 1h, put: {from: a/., to: /b, sync: true, exclude: [c]}, command: d, env: {E: 1}, ok_exit: [3]}")
	f.Fuzz(func(t *testing.T, text string) {
		j, err := parseJob(text)
		if err != nil || notSavedByAdd.MatchString(text) {
			return
		}
		saved, err := yamlfile.Encode(j.encode())
		if err != nil {
			t.Fatal(err)
		}
		again, err := parseJob(string(saved))
		if err != nil {
			t.Fatalf("%s: %v", saved, err)
		}
		j.next = nil
		again.next = nil
		if !reflect.DeepEqual(j, again) {
			t.Errorf("%+v is read back as %+v", j, again)
		}
	})
}
