package ec2

import (
	"fmt"
	"sync/atomic"
)

// An mfaDevice supplies the codes for a profile that assumes a role with MFA. AWS takes each code once,
// so every renewal of the role needs a new one.
type mfaDevice struct {
	serial string
	prompt func(question string) (string, error)
	// next is a code that has been typed, and not used yet.
	next atomic.Pointer[string]
}

// askAhead asks for the first code, so that a missing terminal is found before any request is made.
func (d *mfaDevice) askAhead() error {
	if d.prompt == nil {
		return fmt.Errorf("%s needs an MFA code and there is no terminal to ask on; "+
			"use credentials without MFA here", d.serial)
	}
	code, err := d.prompt("MFA code for " + d.serial)
	if err == nil {
		d.next.Store(&code)
	}
	return err
}

func (d *mfaDevice) code() (string, error) {
	if code := d.next.Swap(nil); code != nil {
		return *code, nil
	}
	code, err := d.prompt("New MFA code for " + d.serial)
	if err != nil {
		return "", fmt.Errorf("the role must be renewed, and no new MFA code could be read: %w; "+
			"to make a role last longer, raise duration_seconds in the AWS profile", err)
	}
	return code, nil
}
