package cause

import (
	"errors"
	"io/fs"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// byCause is tried in order.
var byCause = []struct {
	cause error
	next  string
}{
	{hostkey.ErrChanged, "find out why; if the change is expected, run roster hostkeys --forget NAME"},
	{hostkey.ErrForeign, "check the route to the host; if you are sure of the key, run roster hostkeys --accept NAME"},
	{hostkey.ErrUnknown, "verify the key and add it to known_hosts, or use --host-keys accept-new once"},
	{sshrun.ErrSudoTTY, "add --tty"},
	{sshrun.ErrSudoPassword, "give the password with --ask-sudo-pass; without that flag, ssh_password is tried"},
	{sshrun.ErrSudo, "check the host's sudoers or doas.conf, and its become setting; it may also want --tty or --ask-sudo-pass"},
	{sshrun.ErrWrongUser, "set ssh_username to the user that the host names"},
	{sshrun.ErrRaw, "run a plain command there, or remove the host's raw setting"},
	{sshrun.ErrNotStarted, "check the user's shell and its start-up files; for a forced command or a host with no sh, use --raw or the setting raw: true"},
	{sshrun.ErrBackground, "redirect its output, as in: nohup COMMAND >FILE 2>&1 &"},
	{ErrAbsent, "check the name with roster ls --all"},
	{ErrCanary, "fix the canary, then resume with --retry-failed"},
	{ErrReboot, "the work itself was done; look at the host's console, or raise --reboot-timeout"},
	{ErrTooManyOutOfService, "fix those hosts, and resume with --retry-failed or --retry-lost"},
	{sshrun.ErrStillRunning, "the server could not end it, so look for it on the host"},
	{ErrHealth, "the work itself was done; look at the host, or raise --health-timeout"},
	{ErrMaxFail, "fix the hosts above, or raise --max-fail"},
	{sshrun.ErrInterrupted, ""},
	{fs.ErrPermission, "check the path's owner and mode; on the host, --sudo may help"},
}

var byReason = map[sshrun.Reason]string{
	sshrun.ReasonAddress: "give the instance an address, or change ssh_interface",
	sshrun.ReasonDNS:     "check the host's name, and this machine's resolver",
	sshrun.ReasonConnect: "check that sshd is up and the firewall admits you; a private address needs via, ssh_gateway or tunnel",
	sshrun.ReasonGateway: "check the jump host or tunnel; roster explain NAME shows the route",
	sshrun.ReasonHostKey: "verify the host's key by another way before you trust it",
	sshrun.ReasonAuth:    "check ssh_username and private_key; roster explain NAME shows where each is set",
}

// NextStep says what to do about a result, or "" if it speaks for itself.
func NextStep(r sshrun.Result) string {
	for _, advice := range byCause {
		if errors.Is(r.Err, advice.cause) {
			return advice.next
		}
	}
	switch cloud, ok := errors.AsType[*providers.Error](r.Err); {
	case r.Status == sshrun.Unreachable && ok && cloud.Hint != "":
		return cloud.Hint
	case r.Status == sshrun.Unreachable:
		return byReason[r.Reason]
	case r.Status == sshrun.Lost:
		return "the work may or may not have been done; look at @lost before you run it again"
	case r.Status == sshrun.Timeout:
		return "raise --timeout, or look at what the work waits for"
	case r.Exit == 127:
		return "check that the command is installed, and on the PATH of a shell that is not interactive"
	case r.Exit > 0:
		return "read what the command printed"
	}
	return ""
}
