package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestFlagsBecomeARollout(t *testing.T) {
	for args, want := range map[string]string{
		"":                               "batch 0, max-fail none, sudo false",
		"--batch 25% --max-fail 15%":     "batch 2, max-fail 1, sudo false",
		"--batch 1% --max-fail 0":        "batch 1, max-fail 0, sudo false",
		"--batch 3 --sudo-user postgres": "batch 3, max-fail none, sudo true",
		"--batch 101%":                   "or a percentage",
		"--batch 0":                      "cannot be 0",
		"--pause 5":                      "needs --canary or --batch",
		"--json --fold":                  "cannot be used with",
		"--max-output 2GiB":              "from 1 to 1GiB",
	} {
		o, err := parse(args)
		r := (&fleet.Prepared{Spec: &o.Spec}).Rollout(slices.Repeat([]*roster.Host{{}}, 10), nil)
		maxFail := "none"
		if r.MaxFail != nil {
			maxFail = strconv.Itoa(*r.MaxFail)
		}
		got := fmt.Sprintf("batch %d, max-fail %s, sudo %t", r.Batch, maxFail, r.As.Sudo)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestACheckKeepsOnlyItsWaves(t *testing.T) {
	o, err := parse("--batch 30% --before a --after b --health c --reboot-if d")
	if err != nil {
		t.Fatal(err)
	}
	r := New(nil, new(factory.Workspace), o)
	for check, want := range map[bool]string{
		false: "map[after:b batch:30% before:a health:c reboot_if:d]",
		true:  "map[batch:30%]",
	} {
		o.Spec.Work.Apply = &spec.Apply{Check: check}
		if got := fmt.Sprint(r.NewSpec().Rollout.Texts()); got != want {
			t.Errorf("check %t: got %s, want %s", check, got, want)
		}
	}
}

func parse(args string) (*Options, error) {
	o := new(Options)
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	o.AddFlags(flags, new(factory.Flags))
	o.AddChangeFlags(flags)
	return o, cmp.Or(flags.Parse(strings.Fields(args)), o.Check())
}

func TestOutputMode(t *testing.T) {
	for args, want := range map[string]report.Mode{
		"":                   report.Statuses,
		"--json":             report.JSON,
		"--fold":             report.Fold,
		"--fold --diff":      report.Diff,
		"--out-dir d":        report.Silent,
		"--out-dir d --fold": report.Fold,
	} {
		o, err := parse(args)
		if got := o.Output.Mode(report.Statuses); err != nil || got != want {
			t.Errorf("%q: got the mode %d and %v, want %d", args, got, err, want)
		}
	}
}
