// Package cause defines the errors with which a rollout fails or skips a host for a reason other than the work itself,
// and suggests what the user should do about any result.
//
// A result's error may wrap one of these errors. Test for it with errors.Is.
package cause

import "errors"

// The reasons why a host was not started.
var (
	ErrAbsent              = errors.New("the host is absent")
	ErrMaxFail             = errors.New("too many hosts were not ok")
	ErrCanary              = errors.New("the canary failed")
	ErrTooManyOutOfService = errors.New("as many hosts as a wave allows are still out of service")
	ErrDrained             = errors.New("another run has left it out of service")
	ErrDrainRefused        = errors.New("it was not drained")
	ErrBusy                = errors.New("something else is still running on it")
	ErrStopped             = errors.New("the run was stopped")
	ErrUntil               = errors.New("the time in --until has passed")
)

// ErrCutOff means that this process can no longer be sure that the run is its own, because the run has been taken over
// or the shared state cannot be written.
var ErrCutOff = errors.New("this roster starts nothing more")

// ErrHookElsewhere means that a host was not started, because roster cannot wait for a hook on another machine.
var ErrHookElsewhere = errors.New("a hook may still be running")

// ErrExclude means that a patch did not start, because one of its exclusions looks like a mistake.
var ErrExclude = errors.New("--exclude matches no package")

// ErrRoutedBySSHConfig is added to the error of a host that could not be reached directly.
var ErrRoutedBySSHConfig = errors.New("~/.ssh/config has a route to that address, which this host does not use")

// The reasons why a host failed after its work had succeeded.
var (
	ErrReboot        = errors.New("the host was not seen to reboot in time")
	ErrRebootBlocked = errors.New("the host was not rebooted")
	ErrBoot          = errors.New("the host has not finished starting")
	ErrUnits         = errors.New("a unit that was active before has failed")
	ErrHealth        = errors.New("the health check did not pass")
)

// ErrBalancer means that a host could not be taken out of its load balancers, or put back.
var ErrBalancer = errors.New("a load balancer step failed")

// ErrWouldBeReplaced means that a host was not rebooted, because its scaling group would replace it for that.
var ErrWouldBeReplaced = errors.New("a reboot could get it replaced")

// ErrNeedsDrain is added to [ErrDrained] if the other run had --drain, and this one has not.
var ErrNeedsDrain = errors.New("which had --drain")
