package fleet

import (
	"cmp"
	"context"
	"fmt"
	"syscall"

	"golang.org/x/sync/semaphore"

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

// sharedFiles divides the budget for running hosts among all of a fleet's runs.
type sharedFiles struct {
	size  int64
	files *semaphore.Weighted
	// recordedRuns keeps the journals from using up the files that their hosts need.
	recordedRuns *semaphore.Weighted
}

const filesPerRecordedRun = 2

func newSharedFiles(budget fileBudget) sharedFiles {
	size := int64(max(budget.running, 4*filesPerRecordedRun))
	return sharedFiles{
		size:         size,
		files:        semaphore.NewWeighted(size),
		recordedRuns: semaphore.NewWeighted(size / 4 / filesPerRecordedRun),
	}
}

func (s sharedFiles) acquireForRun(ctx context.Context, recorded bool) (release func(), err error) {
	if !recorded {
		return func() {}, nil
	}
	if err := s.recordedRuns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	releaseFiles := s.acquireForHost(ctx, filesPerRecordedRun)
	return func() {
		releaseFiles()
		s.recordedRuns.Release(1)
	}, nil
}

// acquireForHost waits for some files. If ctx ends first it takes none, since the host then starts nothing.
func (s sharedFiles) acquireForHost(ctx context.Context, files int) (release func()) {
	n := min(int64(files), s.size/2)
	if s.files.Acquire(ctx, n) != nil {
		return func() {}
	}
	return func() { s.files.Release(n) }
}

func (r *run) filesPerHost() int {
	const hookFiles = 4 // its lock, and what starting a process takes
	files := 1
	for _, login := range r.logins {
		files = max(files, connect.OpenFiles(login.Target))
	}
	files += r.needs.OpenFiles
	if r.Durable {
		files += savedOutputFiles
	}
	if r.Before != "" || r.After != "" {
		files += hookFiles
	}
	return files
}

// parallel returns how many hosts may run at once: the Parallel option, or fewer if open files would run out.
func (r *run) parallel(filesPerHost int) int {
	wanted := r.fleet.wantedParallel(r.Rollout)
	budget := r.fleet.fileBudget()
	fits := max(budget.running/filesPerHost, 1)
	if fits < min(wanted, len(r.hosts)) {
		r.fleet.warn(fmt.Sprintf("working on %d hosts at once, to fit the limit of %d open files", fits, budget.limit))
	}
	return min(fits, wanted)
}

func (f *Fleet) wantedParallel(r Rollout) int { return cmp.Or(r.needs.Parallel, f.options.Parallel) }
