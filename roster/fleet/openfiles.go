package fleet

import (
	"fmt"
	"syscall"

	"github.com/cloudroster/roster/internal/engine/connect"
)

// A fileBudget divides the process's limit on open files.
type fileBudget struct {
	limit int
	// running is the share for hosts that are running, and idle the share for connections that are kept between runs.
	running, idle int
}

func (f *Fleet) fileBudget() fileBudget {
	const (
		reserved  = 48 // for everything that does not belong to a host
		unlimited = 1 << 30
	)
	rlimit := syscall.Rlimit{Cur: unlimited}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &rlimit) // if the limit is unknown, assume that there is none
	budget := fileBudget{limit: int(min(rlimit.Cur, unlimited))}
	if f.options.KeepConnections {
		budget.idle = max(budget.limit-reserved, 0) / 2
	}
	budget.running = budget.limit - reserved - budget.idle
	return budget
}

// parallel returns how many hosts may run at once: the Parallel option, or fewer if open files would run out.
func (r *run) parallel() int {
	wanted := r.fleet.options.Parallel
	filesPerHost := 1
	for _, login := range r.logins {
		filesPerHost = max(filesPerHost, connect.OpenFiles(login.Target))
	}
	filesPerHost += r.needs.OpenFiles
	if r.Durable {
		filesPerHost += savedOutputFiles
	}
	budget := r.fleet.fileBudget()
	fits := max(budget.running/filesPerHost, 1)
	if fits < min(wanted, len(r.hosts)) {
		r.fleet.warn(fmt.Sprintf("working on %d hosts at once, to fit the limit of %d open files", fits, budget.limit))
	}
	return min(fits, wanted)
}
