package login

import "syscall"

// newProcessGroup starts a program in its own process group. On Linux, the program also gets SIGTERM if this process is
// killed.
func newProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
