package fleet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"syscall"

	"github.com/cloudroster/roster/internal/capped"
	"github.com/cloudroster/roster/internal/connect"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Result is what became of one host.
type Result struct {
	sshrun.Result
	Host *roster.Host
	// Index is the host's place among those given to Run.
	Index int
	// Address is the one that was dialled, which ~/.ssh/config may have chosen.
	Address string
	Steps   []Step

	// Stdout and Stderr hold the first MiB of each stream, unless the rollout has an Output. Truncated says if there was more.
	Stdout, Stderr []byte
	Truncated      bool
}

// Run does work on each host, and yields exactly one result for each, as it
// finishes. Nothing happens until the caller ranges over the sequence.
//
// A host that fails is a result, not an error: look at each one's Status. An error
// means that the run could not begin, and is then the only thing yielded.
//
// If ctx ends, work in progress is stopped and the other hosts are skipped. The
// same happens if the caller leaves the loop, but their results are not seen.
func (f *Fleet) Run(ctx context.Context, hosts []*roster.Host, work Work, r Rollout) iter.Seq2[Result, error] {
	r.Timeout = cmp.Or(r.Timeout, f.timeout)
	return func(yield func(Result, error) bool) {
		ctx, l, err := f.newLease(ctx)
		if err != nil {
			yield(Result{}, err)
			return
		}
		defer l.end()
		run := &run{lease: l, Rollout: r, hosts: hosts, work: staged(work, r)}
		if err := run.prepare(ctx); err != nil {
			yield(Result{}, err)
			return
		}
		results := run.start(ctx)
		// However the loop is left, the hosts at work are stopped and recorded before the connections are cut.
		defer func() {
			l.cancel()
			for range results {
			}
		}()
		for result := range results {
			if !yield(result, nil) {
				return
			}
		}
	}
}

// A run is one call of Run.
type run struct {
	*lease
	Rollout
	hosts  []*roster.Host
	logins []connect.Login
	work   Work
}

// prepare does all that can fail or prompt, before any host is dialled.
func (r *run) prepare(ctx context.Context) (err error) {
	if err := r.check(); err != nil {
		return err
	}
	r.logins, err = r.Plan(ctx, r.hosts)
	if err != nil {
		return cmp.Or(ctx.Err(), ofKind(ErrConfig, err))
	}
	targets := make([]*sshrun.Target, len(r.logins))
	for i, login := range r.logins {
		targets[i] = login.Target
	}
	if err := r.LoadKeys(targets); err != nil && !r.SkipBadKeys {
		return ofKind(ErrConfig, err)
	}
	if r.Record {
		return r.record(r.hosts)
	}
	return nil
}

// start works through the hosts in the background. A host keeps its place among
// those at work until its result is taken, so a slow reader bounds the memory in use.
func (r *run) start(ctx context.Context) <-chan Result {
	results, finished := make([]Result, len(r.hosts)), make(chan Result)
	s := r.schedule(len(r.hosts))
	s.Parallel = r.parallel()
	s.Work = func(i int) bool {
		results[i] = r.turn(i, func(session *Session) sshrun.Result { return r.attempt(ctx, session) })
		return results[i].Status == sshrun.OK
	}
	s.Skip = func(i int) {
		cause := sshrun.ErrBudget
		if ctx.Err() != nil {
			cause = sshrun.ErrInterrupted
		}
		results[i] = r.turn(i, func(*Session) sshrun.Result {
			return sshrun.ResultOf(&sshrun.Error{Status: sshrun.Skipped, Err: cause})
		})
	}
	s.Done = func(i int) {
		finished <- results[i]
		results[i] = Result{}
	}
	go func() {
		defer close(finished)
		s.Run(ctx)
	}()
	return finished
}

// turn opens a host's output, gets its outcome from do, and records that.
func (r *run) turn(i int, do func(*Session) sshrun.Result) Result {
	const keptOutput = 1 << 20
	stdout, stderr := capped.Buffer{Limit: keptOutput}, capped.Buffer{Limit: keptOutput}
	out := Output{Stdout: &stdout, Stderr: &stderr}
	var err error
	if r.Output != nil {
		out, err = r.Output(i)
	}
	result := Result{Host: r.hosts[i], Index: i, Address: r.logins[i].Target.Address}
	if err != nil {
		result.Result = sshrun.ResultOf(err)
	} else {
		session := &Session{Host: r.hosts[i], Index: i, Stdout: cmp.Or(out.Stdout, io.Discard), Stderr: cmp.Or(out.Stderr, io.Discard)}
		result.Result = do(session)
		result.Steps = session.Steps
	}
	result.Stdout, result.Stderr, result.Truncated = stdout.Bytes, stderr.Bytes, stdout.Truncated || stderr.Truncated
	if out.Close != nil {
		result.addSaveError(out.Close(result))
	}
	r.journal.Finished(i, result.Status)
	return result
}

func (r *Result) addSaveError(err error) {
	switch {
	case err == nil:
	case r.Status == sshrun.OK:
		r.Status, r.Err = sshrun.Failed, err
	default:
		r.Notes = append(r.Notes, err.Error())
	}
}

func (r *run) attempt(ctx context.Context, s *Session) sshrun.Result {
	login := r.logins[s.Index]
	if login.Err != nil {
		return sshrun.ResultOf(login.Err)
	}
	s.As = r.As
	s.As.SudoPassword, s.As.Become = cmp.Or(s.As.SudoPassword, string(s.Host.Password)), cmp.Or(s.As.Become, s.Host.Become)
	if r.HostAs {
		s.As = s.HostAs()
	}
	s.remote = r.Acquire(login.Target)
	defer r.Release(login.Target, s.remote)
	r.journal.Started(s.Index)
	return s.remote.Do(func() error { return r.work(ctx, s) })
}

// parallel lowers the fleet's option to what the limit on open files allows.
func (r *run) parallel() int {
	const reserved, proxyFiles = 48, 5
	wanted, filesEach := r.fleet.options.Parallel, 1+r.OpenFiles
	if slices.ContainsFunc(r.logins, func(l connect.Login) bool { return l.Target.Proxy != nil }) {
		filesEach += proxyFiles
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return wanted
	}
	fits := max((int(min(limit.Cur, 1<<30))-reserved)/filesEach, 1)
	if fits < min(wanted, len(r.hosts)) {
		r.Log.Warn(fmt.Sprintf("working on %d hosts at once, to fit the limit of %d open files", fits, limit.Cur))
	}
	return min(fits, wanted)
}
