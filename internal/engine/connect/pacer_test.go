package connect

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/providers"
)

// logIn logs hosts in through a pacer, to a service that throttles all but perSecond attempts in each second.
// It returns how many hosts logged in, and the total number of attempts.
func logIn(t *testing.T, p *pacer, hosts, perSecond int) (loggedIn, calls int) {
	var mu sync.Mutex
	var all sync.WaitGroup
	var recent []time.Time
	attempt := func() error {
		time.Sleep(100 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		calls++
		recent = slices.DeleteFunc(recent, func(at time.Time) bool { return time.Since(at) >= time.Second })
		if len(recent) >= perSecond {
			return providers.ErrThrottled
		}
		loggedIn++
		recent = append(recent, time.Now())
		return nil
	}
	for range hosts {
		all.Go(func() {
			for again := true; again && p.Wait(t.Context()) == nil; {
				again = p.ShouldRetry(attempt())
			}
		})
	}
	all.Wait()
	return loggedIn, calls
}

func TestPacer(t *testing.T) {
	const hosts = 80
	for name, test := range map[string]struct {
		quota          float64
		perSecond      int
		want, maxCalls int
		within         time.Duration
	}{
		"no quota means no waiting":        {perSecond: 1000, want: 80, maxCalls: 80, within: time.Second},
		"a known quota is never exceeded":  {quota: 3, perSecond: 3, want: 80, maxCalls: 80, within: 30 * time.Second},
		"a shared quota is discovered":     {quota: 3, perSecond: 1, want: 80, maxCalls: 140, within: 3 * time.Minute},
		"an unknown quota is discovered":   {perSecond: 5, want: 80, maxCalls: 180, within: 30 * time.Second},
		"constant throttling ends retries": {quota: 3, maxCalls: 160, within: 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			loggedIn, calls := logIn(t, newPacer(test.quota), hosts, test.perSecond)
			elapsed := time.Since(start)
			if loggedIn != test.want || calls > test.maxCalls || elapsed > test.within {
				t.Errorf("%s: %d hosts logged in with %d calls, in %s", name, loggedIn, calls, elapsed)
			}
		})
	}
}

func TestAPacerThatGaveUpRetriesAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(3)
		logIn(t, p, 1, 0)
		time.Sleep(time.Hour)
		if !p.ShouldRetry(providers.ErrThrottled) {
			t.Error("the first refusal after an hour was final")
		}
	})
}
