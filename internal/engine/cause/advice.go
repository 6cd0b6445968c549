package cause

import (
	"errors"
	"io/fs"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// adviceByCause is searched in order, so if an error wraps several causes, the earliest entry wins.
var adviceByCause = []struct {
	cause  error
	advice string
}{
	{hostkey.ErrChanged, "find out why; if the change is expected, run roster hostkeys --forget NAME"},
	{hostkey.ErrForeign, "check the route to the host; if you are sure of the key, run roster hostkeys --accept NAME"},
	{hostkey.ErrUnknown, "verify the key and add it to known_hosts, or use --host-keys accept-new once"},
	{sshrun.ErrSecondFactor, "run roster at a terminal, where it asks; for a password, add --ask-pass; " +
		"for a bastion, an open ControlMaster of ssh also serves"},
	{sshrun.ErrAlgorithm, "allow one in the host's ssh_options or in ~/.ssh/config, or change the server's list"},
	{sshrun.ErrServerSaid, "read what the server said; if it is starting or stopping, try again later"},
	{ErrRoutedBySSHConfig, "set ssh_config: true for the host, so that roster takes that route"},
	{sshrun.ErrSudoTTY, "add --tty"},
	{sshrun.ErrSudoPassword, "give the password with --ask-sudo-pass; without that flag, ssh_password is tried"},
	{sshrun.ErrSudo, "check the host's sudoers or doas.conf, and its become setting; " +
		"it may also want --tty or --ask-sudo-pass"},
	{sshrun.ErrWrongUser, "set ssh_username to the user that the host names"},
	{sshrun.ErrRaw, "run a plain command there, or remove the host's raw setting"},
	{sshrun.ErrNotStarted, "check the user's shell and its start-up files; " +
		"for a forced command or a host with no sh, use --raw or the setting raw: true"},
	{sshrun.ErrBackground, "redirect its output, as in: nohup COMMAND >FILE 2>&1 &"},
	{ErrAbsent, "check the name with roster ls --all"},
	{ErrCutOff, "see roster status, and resume unless someone else has"},
	{ErrHookElsewhere, "make sure that the hook has ended, then use roster resume or roster release"},
	{ErrExclude, "correct --exclude and run patch again, since resume would use the same flags"},
	{ErrDrainRefused, "look at that group, then resume; resume also takes --allow-outage and --adjust-group"},
	{ErrBalancer, "fix that, then resume, or put the host back with roster release NAME"},
	{ErrWouldBeReplaced, "put the host in standby or turn off its group's health checks, then resume"},
	{ErrCanary, "fix the canary, then resume"},
	{ErrReboot, "the work itself was done; look at the host's console, then resume, perhaps with a longer --reboot-timeout"},
	{ErrRebootBlocked, "the work itself was done; resume when that has ended, or with a longer --reboot-timeout"},
	{ErrBoot, "the work itself was done; fix the host, then resume, perhaps with a longer --reboot-timeout"},
	{ErrUnits, "the work itself was done; fix the unit, or clear it with systemctl reset-failed, then resume"},
	{ErrTooManyOutOfService, "see roster status; put those hosts back with roster release NAME, then resume"},
	{ErrNeedsDrain, "this run has no --drain, so it would work on the other hosts while they serve; " +
		"resume that run instead, or type this command again with --drain"},
	{ErrDrained, "put it back with roster release NAME, then resume"},
	{ErrBusy, "see roster status, and resume when that has ended"},
	{ErrStopped, ""},
	{ErrUntil, ""},
	{sshrun.ErrLogoutKills, "add --sudo, or run loginctl enable-linger for the user on the host"},
	{sshrun.ErrInstalling, "let it finish; roster resume then collects the result of durable work"},
	{sshrun.ErrStillRunning, "the server could not stop the command, so check whether it still runs on the host"},
	{ErrHealth, "the work itself was done; fix the host, then resume, perhaps with a longer --health-timeout"},
	{ErrMaxFail, "fix the hosts above, or raise --max-fail"},
	{sshrun.ErrInterrupted, ""}, // the user stopped the run, and needs no advice
	{fs.ErrPermission, "check the path's owner and mode; on the host, --sudo may help"},
}

// adviceByReason holds the advice for an unreachable host.
var adviceByReason = map[sshrun.Reason]string{
	sshrun.ReasonAddress: "give the instance an address, or change ssh_interface",
	sshrun.ReasonDNS:     "check the host's name, and this machine's resolver",
	sshrun.ReasonConnect: "check that sshd is up and the firewall admits you; " +
		"a private address needs via, ssh_gateway or tunnel",
	sshrun.ReasonGateway: "check the jump host or tunnel; roster explain NAME shows the route",
	sshrun.ReasonHostKey: "verify the host's key by another way before you trust it",
	sshrun.ReasonAuth:    "check ssh_username and private_key; roster explain NAME shows where each is set",
}

// ReadOutput is the advice for a command that failed by itself. It is of no use if the command printed nothing.
const ReadOutput = "read what the command printed"

// NextStep tells the user what to do about a result. It returns "" if the result needs no advice.
func NextStep(r sshrun.Result) string {
	for _, entry := range adviceByCause {
		if errors.Is(r.Err, entry.cause) {
			return entry.advice
		}
	}
	switch {
	case r.Status == sshrun.Unreachable:
		if cloudErr, ok := errors.AsType[*providers.Error](r.Err); ok && cloudErr.Hint != "" {
			return cloudErr.Hint
		}
		return adviceByReason[r.Reason]
	case r.Status == sshrun.Lost:
		return "the work may or may not have been done; look at @lost before you run it again"
	case r.Status == sshrun.Timeout:
		return "raise --timeout, or look at what the work waits for"
	case r.Exit == exitCommandNotFound:
		return "check that the command is installed, and on the PATH of a shell that is not interactive"
	case r.Exit > 0:
		return ReadOutput
	}
	return ""
}

// exitCommandNotFound is the exit status of a shell that cannot find the command.
const exitCommandNotFound = 127
