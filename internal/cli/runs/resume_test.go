package runs

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func TestWhySkipped(t *testing.T) {
	const (
		outOfService = ", and still out of service"
		gone         = ". It is no longer running, or has another address"
	)
	for _, c := range []struct {
		host fleet.SkippedHost
		want string
	}{
		{
			host: fleet.SkippedHost{Status: sshrun.Timeout},
			want: "timeout. Fix it, then run: RESUME --retry-failed",
		},
		{
			host: fleet.SkippedHost{Status: sshrun.Lost},
			want: "lost. The work may have been done. To repeat it anyway, run: RESUME --retry-lost",
		},
		{
			host: fleet.SkippedHost{Status: sshrun.Failed, OutOfService: true},
			want: "failed" + outOfService + ". Fix it, then run: RESUME --retry-failed",
		},
		{
			host: fleet.SkippedHost{Status: sshrun.Lost, Gone: true},
			want: "lost" + gone,
		},
		{
			host: fleet.SkippedHost{Status: sshrun.Failed, Gone: true, OutOfService: true},
			want: "failed" + outOfService + gone,
		},
	} {
		if got := whySkipped(c.host, "RESUME"); got != c.want {
			t.Errorf("%+v:\ngot  %s\nwant %s", c.host, got, c.want)
		}
	}
}

func TestHostsSkippedForOneReasonShareAWarning(t *testing.T) {
	var stderr strings.Builder
	c := console.New(nil, nil, &stderr, nil)
	c.SetVerbosity(console.Quiet)
	skipped := []fleet.SkippedHost{
		{Name: "a", Status: sshrun.Failed},
		{Name: "b", Status: sshrun.Unreachable, Gone: true},
		{Name: "c", Status: sshrun.Failed},
	}
	const want = `roster: warning: skipping a,c: failed. Fix it, then run: RESUME --retry-failed
roster: warning: skipping b: unreachable. It is no longer running, or has another address
`
	status := warnOfSkipped(t.Context(), c.Log, skipped, "RESUME")
	if status != exit.Failed || stderr.String() != want {
		t.Errorf("got the status %d and\n%s", status, &stderr)
	}
}

func TestAResumeNeedsTheInputsThatTheRunHad(t *testing.T) {
	var (
		plain            = spec.Spec{Work: spec.Work{Command: &spec.Command{}}}
		withStdin        = spec.Spec{Work: spec.Work{Command: &spec.Command{Stdin: true}}}
		withEnv          = spec.Spec{Work: spec.Work{Command: &spec.Command{Env: []string{"B", "A"}}}}
		withVar          = spec.Spec{Work: spec.Work{Apply: &spec.Apply{Vars: []string{"a.b"}}}}
		withPassword     = spec.Spec{Access: spec.Access{AskPassword: true}}
		withSudoPassword = spec.Spec{Sudo: spec.Sudo{AskPassword: true}}
	)
	for _, c := range []struct {
		run            spec.Spec
		flags, wantErr string
	}{
		{run: plain},
		{run: plain, flags: "--ask-pass --ask-sudo-pass"},
		{run: plain, flags: "--stdin", wantErr: "it had no --stdin"},
		{run: plain, flags: "--env A=1", wantErr: "it had no --env"},
		{run: withStdin, flags: "--stdin"},
		{run: withStdin, wantErr: "had --stdin,"},
		{run: withEnv, flags: "--env A=1 --env B --env A=2"},
		{run: withEnv, flags: "--env A=1", wantErr: "had --env for A, B;"},
		{run: withEnv, flags: "--env A --env B --env C", wantErr: "had --env for A, B;"},
		{run: withVar, flags: "--var a.b=1"},
		{run: withVar, wantErr: "had --var for a.b;"},
		{run: withPassword, flags: "--ask-pass"},
		{run: withPassword, wantErr: "had --ask-pass,"},
		{run: withSudoPassword, flags: "--ask-sudo-pass"},
		{run: withSudoPassword, wantErr: "had --ask-sudo-pass,"},
	} {
		var input inputFlags
		flags := pflag.NewFlagSet("resume", pflag.ContinueOnError)
		input.addFlags(flags)
		askPassword := flags.Bool("ask-pass", false, "")
		if err := flags.Parse(strings.Fields(c.flags)); err != nil {
			t.Fatal(err)
		}
		err := cmp.Or(input.refuseExtra(&c.run), input.check(&c.run, *askPassword))
		if (err == nil) != (c.wantErr == "") || !strings.HasPrefix(fmt.Sprint(err), c.wantErr) {
			t.Errorf("%q: got the error %v, want %q", c.flags, err, c.wantErr)
		}
	}
}
