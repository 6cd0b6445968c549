package fleet

import (
	"errors"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/waves"
	"github.com/cloudroster/roster/sshrun"
)

// A Rollout says how a run goes over its hosts. The zero value works on all of
// them in one wave, as the login user, and keeps each one's output in its result.
type Rollout struct {
	// Canary is the size of the first wave, and Batch that of the others. Zero is no such wave.
	Canary, Batch int
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail is how many hosts may be not ok before no further one starts.
	// If it is nil, a run with waves allows none, and one without allows any number.
	MaxFail *int

	// As says whether the work runs under sudo, and with a terminal. With no
	// SudoPassword, the password that a host logs in with answers sudo too. With no Become, each host's setting holds.
	As sshrun.As
	// HostAs adds each host's own settings to As: see [Session.HostAs].
	HostAs bool
	// Timeout bounds the work on each host, not the login or the health check.
	// Zero is the config's timeout option, and with none there is no bound.
	Timeout time.Duration
	// Health, if set, must pass on each host after the work. It runs as the work does.
	Health *sshrun.Health

	// Record makes this the run that the targets @failed and @lost refer to.
	Record bool
	// Output, if set, says where the output of the host at an index goes. It is
	// called once for every host, just before its turn, and from many goroutines at once.
	Output func(index int) (Output, error)
	// OpenFiles is how many local files the work and its Output hold for each
	// host. Fewer hosts are worked on at once if the system's limit calls for it.
	OpenFiles int
	// SkipBadKeys lets a private key that cannot be loaded fail only the hosts
	// that need it. Otherwise it is an error, and nothing starts.
	SkipBadKeys bool
}

// An Output takes what one host prints.
type Output struct {
	Stdout, Stderr io.Writer
	// Close, if set, is given the host's result before that is recorded. An error fails a host that was ok.
	Close func(Result) error
}

func (r Rollout) check() error {
	if r.Canary < 0 || r.Batch < 0 || r.MaxFail != nil && *r.MaxFail < 0 {
		return errors.New("a rollout's Canary, Batch and MaxFail cannot be negative")
	}
	return nil
}

// schedule returns the waves for a number of hosts.
func (r Rollout) schedule(hosts int) waves.Schedule {
	s := waves.Schedule{Sizes: waves.Split(hosts, r.Canary, r.Batch), Pause: r.Pause, MaxFail: r.MaxFail}
	if s.MaxFail == nil && r.Canary+r.Batch > 0 {
		s.MaxFail = new(0)
	}
	return s
}
