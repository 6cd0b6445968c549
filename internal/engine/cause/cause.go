// Package cause names the reasons why a rollout, and not the work itself, leaves a host not ok.
// A result's error may wrap one. Test for it with errors.Is.
package cause

import "errors"

// The reasons why a host was not started.
var (
	ErrAbsent              = errors.New("the host is absent")
	ErrMaxFail             = errors.New("too many hosts were not ok")
	ErrCanary              = errors.New("the canary failed")
	ErrTooManyOutOfService = errors.New("as many hosts as a wave allows are still out of service")
)

// The stages that can fail after the work has passed.
var (
	ErrReboot = errors.New("the host was not seen to reboot in time")
	ErrHealth = errors.New("the health check did not pass")
)
