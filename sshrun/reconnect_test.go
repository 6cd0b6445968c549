package sshrun

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestReconnectBackoff(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name string
		err  error
		// wantMillis holds the first four delays, or none if Wait gives up.
		wantMillis []int64
	}{
		{name: "host is down", err: errors.New("connection refused"), wantMillis: []int64{200, 400, 600, 800}},
		{name: "login refused", err: ErrLoginRefused, wantMillis: []int64{3000, 6000, 9000, 10000}},
		{name: "host key changed", err: hostkey.ErrChanged},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			var backoff ReconnectBackoff
			var got []int64
			for range 4 {
				began := time.Now()
				if backoff.Wait(t.Context(), test.err) {
					got = append(got, time.Since(began).Milliseconds())
				}
			}
			if !slices.Equal(got, test.wantMillis) {
				t.Errorf("%s: waited %v ms, want %v", test.name, got, test.wantMillis)
			}
		})
	}
}

func TestARefusalNeverShortensTheDelay(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		backoff := ReconnectBackoff{Longest: 5 * time.Second}
		for range 10 {
			backoff.Wait(t.Context(), nil)
		}
		began := time.Now()
		backoff.Wait(t.Context(), ErrLoginRefused)
		if got := time.Since(began); got != backoff.Longest {
			t.Errorf("waited %s, want %s", got, backoff.Longest)
		}
	})
}
