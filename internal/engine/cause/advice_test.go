package cause

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func unreachable(reason sshrun.Reason, err error) error {
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: err}
}

func TestNextStep(t *testing.T) {
	other := errors.New("some other error")
	cloudErr := &providers.Error{Message: "denied", Hint: "allow ssm:StartSession"}
	tests := []struct {
		name string
		err  error
		want string // part of the advice, or "" for no advice
	}{
		{"ok", nil, ""},
		{"unknown error", other, ""},
		{"exit 1", &sshrun.ExitError{Code: 1}, "read what the command printed"},
		{"exit 127", &sshrun.ExitError{Code: 127}, "check that the command is installed"},
		{"lost", &sshrun.Error{Status: sshrun.Lost, Err: other}, "@lost"},
		{"timeout", &sshrun.Error{Status: sshrun.Timeout, Err: other}, "raise --timeout"},

		{"no address", unreachable(sshrun.ReasonAddress, other), "ssh_interface"},
		{"DNS", unreachable(sshrun.ReasonDNS, other), "resolver"},
		{"connection refused", unreachable(sshrun.ReasonConnect, other), "firewall"},
		{"jump host", unreachable(sshrun.ReasonGateway, other), "check the jump host"},
		{"host key", unreachable(sshrun.ReasonHostKey, other), "verify the host's key"},
		{"login refused", unreachable(sshrun.ReasonAuth, other), "private_key"},
		{"cloud error with a hint", unreachable(sshrun.ReasonGateway, cloudErr), "allow ssm:StartSession"},
		{"cloud error with no hint", unreachable(sshrun.ReasonGateway, &providers.Error{}), "check the jump host"},

		{"wrapped cause", fmt.Errorf("web-1: %w", ErrCanary), "fix the canary"},
		{"too many failures", ErrMaxFail, "--max-fail"},
		{"too many out of service", ErrTooManyOutOfService, "roster release"},
		{"permission denied", &fs.PathError{Op: "open", Path: "/etc/motd", Err: fs.ErrPermission}, "--sudo"},

		{"cause wins over reason", unreachable(sshrun.ReasonHostKey, hostkey.ErrChanged), "--forget"},
		{"cause wins over status", &sshrun.Error{Status: sshrun.Timeout, Err: ErrReboot}, "--reboot-timeout"},
		{"cause wins over exit", errors.Join(sshrun.ErrSudoTTY, &sshrun.ExitError{Code: 1}), "add --tty"},
		{"specific sudo error wins", errors.Join(sshrun.ErrSudo, sshrun.ErrSudoPassword), "give the password"},
		{"changed key wins over health", errors.Join(ErrHealth, hostkey.ErrChanged), "--forget"},

		{"interrupted", &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrInterrupted}, ""},
		{"interrupted but running", errors.Join(sshrun.ErrInterrupted, sshrun.ErrStillRunning),
			"check whether it still runs"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := NextStep(sshrun.ResultOf(test.err))
			if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
