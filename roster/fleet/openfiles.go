package fleet

import (
	"fmt"
	"syscall"

	"github.com/cloudroster/roster/internal/engine/connect"
)

// openFiles returns the system's limit, and the shares of it for the hosts at work and for kept connections.
func (f *Fleet) openFiles() (limit, working, idle int) {
	const reserved = 48
	rlimit := syscall.Rlimit{Cur: 1 << 30}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &rlimit) // an unknown limit is none
	limit = int(min(rlimit.Cur, 1<<30))
	if f.options.KeepConnections {
		idle = max(limit-reserved, 0) / 2
	}
	return limit, limit - reserved - idle, idle
}

// parallel lowers the fleet's option to what the limit on open files allows.
func (r *run) parallel() int {
	wanted := r.fleet.options.Parallel
	filesEach := 1
	for _, login := range r.logins {
		filesEach = max(filesEach, connect.OpenFiles(login.Target))
	}
	filesEach += r.needs.OpenFiles
	if r.Durable {
		filesEach += len(spoolSuffixes)
	}
	limit, working, _ := r.fleet.openFiles()
	fits := max(working/filesEach, 1)
	if fits < min(wanted, len(r.hosts)) {
		r.Log.Warn(fmt.Sprintf("working on %d hosts at once, to fit the limit of %d open files", fits, limit))
	}
	return min(fits, wanted)
}
