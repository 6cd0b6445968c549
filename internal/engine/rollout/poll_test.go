package rollout

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollHealth(t *testing.T) {
	tests := []struct {
		name string
		// tries has a letter for each try: it passes, fails or hangs, or this machine sleeps. The last is repeated.
		tries     string
		stableFor time.Duration
		wantOK    bool
		wantTook  time.Duration
	}{
		{name: "at once", tries: "p", wantOK: true},
		{name: "after failures", tries: "ffp", wantOK: true, wantTook: 2 * time.Second},
		{name: "never", tries: "f", wantTook: time.Minute},
		{name: "after a try that hangs", tries: "hp", wantOK: true, wantTook: 31 * time.Second},
		{name: "after a sleep", tries: "sp", wantOK: true, wantTook: time.Hour + time.Second},
		{name: "for long enough", tries: "ppfp", stableFor: 5 * time.Second, wantOK: true, wantTook: 8 * time.Second},
		{name: "for longer than the timeout", tries: "p", stableFor: time.Hour, wantOK: true, wantTook: time.Hour},
		{name: "not for long enough", tries: strings.Repeat("p", 90) + "f", stableFor: time.Hour,
			wantTook: 90 * time.Second},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			tries := 0
			err := pollHealth(t.Context(), HealthLimits{Timeout: time.Minute, For: test.stableFor},
				func(ctx context.Context) error {
					letter := test.tries[min(tries, len(test.tries)-1)]
					tries++
					switch letter {
					case 'p':
						return nil
					case 'h':
						<-ctx.Done()
					case 's':
						time.Sleep(time.Hour)
					}
					return errors.New("exit 1")
				})
			if took := time.Since(start); (err == nil) != test.wantOK || took != test.wantTook {
				t.Errorf("%s: got %v after %s", test.name, err, took)
			}
		})
	}
}
