package schedule

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A team has a host with an hourly job, and a bucket for several cron machines.
type team struct {
	*fleettest.World
	t      *testing.T
	bucket buckettest.Memory
	// ticks is the file to which the job adds a line.
	ticks string
}

func newTeam(t *testing.T) *team {
	w := &team{World: fleettest.New(t), t: t}
	w.ticks = path.Join(w.Start("a").Dir, "ticks")
	w.Write("config.d/team.yaml", "name: shop\noptions: {state: "+buckettest.URL+"}")
	w.Write("config.d/jobs.yaml", "schedules: {job: {target: a, cron: '0 * * * *', command: echo >> ticks}}")
	tick(t, w.machine(start2030, nil))
	return w
}

// machine returns the scheduler of a new machine, whose clock shows now.
func (w *team) machine(now time.Time, intercept buckettest.Interceptor) *Scheduler {
	f := w.Open(func(o *fleet.Options) {
		o.StateDir = w.t.TempDir()
		o.Drivers[0].Buckets = new(w.bucket.Kind(intercept))
	})
	s, err := Open(Options{Fleet: f, Now: func() time.Time { return now }, Log: w.Log})
	w.Check(err)
	return s
}

func (w *team) wantTicks(want int) {
	w.t.Helper()
	if content, _ := os.ReadFile(w.ticks); len(content) != want {
		w.t.Errorf("the job has run %d times, want %d", len(content), want)
	}
}

// tickAnyway is for a tick that may fail.
func tickAnyway(ctx context.Context, s *Scheduler) error {
	_, err := s.Run(ctx, Tick{
		BeforeLogin: func(context.Context, []*roster.Host) error { return nil },
		Report:      func(*Job, fleet.Result) {},
		Unfinished:  func(string, string, bool) {},
	})
	return err
}

func TestAMachineWhoseClockIsAheadDoesNotFireEarly(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	w.bucket.Ahead = -time.Hour
	tick(t, w.machine(start2030.Add(90*time.Minute), nil))
	w.wantTicks(0)
	tick(t, w.machine(start2030.Add(2*time.Hour), nil))
	w.wantTicks(1)
}

// The first machine stalls after each of its requests in turn. The second then takes over, and makes the same tick.
func TestAFiringHappensAtMostOnceWhereverAMachineStalls(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	var total atomic.Int32
	tick(t, w.machine(start2030.Add(time.Hour), func(_ buckettest.Request, do func() error) error {
		total.Add(1)
		return do()
	}))
	w.wantTicks(1)
	for stallAt := range int(total.Load()) {
		now := start2030.Add(time.Duration(2+stallAt) * time.Hour)
		second := w.machine(now, nil)
		var mu sync.Mutex
		var runner string
		requests := 0
		first := w.machine(now, func(r buckettest.Request, do func() error) error {
			mu.Lock()
			defer mu.Unlock()
			err := do()
			if r.Method == "PUT" && strings.Contains(r.Key, "/runners/") {
				runner = strings.TrimSuffix(path.Base(r.Key), ".json")
			}
			if requests++; requests == stallAt+1 {
				if err := second.store.Runners().TakeOver(runner); err != nil {
					t.Error(err)
				}
				tick(t, second)
			}
			return err
		})
		_ = os.Remove(w.ticks)
		_ = tickAnyway(t.Context(), first)
		if content, _ := os.ReadFile(w.ticks); len(content) > 1 {
			t.Errorf("with a stall after request %d, the job has run %d times", stallAt+1, len(content))
		}
	}
}

func TestAFiringIsKeptWhileTheBucketIsUnavailable(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"clocks.json", "/results/", "claims.json"} {
		w := newTeam(t)
		now := start2030.Add(time.Hour)
		offline := w.machine(now, func(r buckettest.Request, do func() error) error {
			if strings.Contains(r.Key, key) {
				return providers.ErrDenied
			}
			return do()
		})
		if err := tickAnyway(t.Context(), offline); !errors.Is(err, backend.ErrUnavailable) {
			t.Errorf("without %s, got %v", key, err)
		}
		w.wantTicks(0)
		tick(t, w.machine(now, nil))
		w.wantTicks(1)
	}
}

func TestAJobIsOKThoughItsResultCannotBeSavedAtFirst(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	var hasFailed atomic.Bool
	s := w.machine(start2030.Add(time.Hour), func(r buckettest.Request, do func() error) error {
		if bytes.Contains(r.Content, []byte(`"status":"ok"`)) && !hasFailed.Swap(true) {
			return providers.ErrDenied
		}
		return do()
	})
	if got := strings.Join(tick(t, s), " "); got != "a/job=ok" || !hasFailed.Load() {
		t.Errorf("got %s", got)
	}
}
