package connect

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/providers"
)

// logIn has hosts pass a pacer to a service that lets so many through in each second.
// It returns how many got in, and the calls that took.
func logIn(t *testing.T, p *pacer, hosts, perSecond int) (in, calls int) {
	var mu sync.Mutex
	var all sync.WaitGroup
	var recent []time.Time
	attempt := func() error {
		time.Sleep(100 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		calls = calls + 1
		recent = slices.DeleteFunc(recent, func(at time.Time) bool { return time.Since(at) >= time.Second })
		if len(recent) >= perSecond {
			return providers.ErrThrottled
		}
		in = in + 1
		recent = append(recent, time.Now())
		return nil
	}
	for range hosts {
		all.Go(func() {
			for again := true; again && p.Wait(t.Context()) == nil; {
				again = p.Again(attempt())
			}
		})
	}
	all.Wait()
	return in, calls
}

func TestPacer(t *testing.T) {
	for name, c := range map[string]struct {
		quota            float64
		perSecond        int
		wantIn, maxCalls int
		within           time.Duration
	}{
		"with no quota nobody waits":                {0, 1000, 80, 80, time.Second},
		"a known quota is never passed":             {3, 3, 80, 80, 30 * time.Second},
		"one that is shared with others is found":   {3, 1, 80, 140, 3 * time.Minute},
		"and so is one that is not known":           {0, 5, 80, 180, 30 * time.Second},
		"a service that lets nobody in is given up": {3, 0, 0, 160, 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			if in, calls := logIn(t, newPacer(c.quota), 80, c.perSecond); in != c.wantIn || calls > c.maxCalls || time.Since(began) > c.within {
				t.Errorf("%s: %d got in with %d calls, in %s", name, in, calls, time.Since(began))
			}
		})
	}
}

func TestAServiceThatWasGivenUpGetsAFreshChanceLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(3)
		logIn(t, p, 1, 0)
		time.Sleep(time.Hour)
		if !p.Again(providers.ErrThrottled) {
			t.Error("the first refusal after an hour was final")
		}
	})
}
