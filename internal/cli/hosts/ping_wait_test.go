package hosts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestWaitForFleet(t *testing.T) {
	type try struct {
		hosts []error
		err   error
	}
	down := errors.New("no answer")
	for name, c := range map[string]struct {
		tries []try
		// want is the number of tries, of results and of hosts that are ok, and the error.
		want string
	}{
		"it waits for the cloud, the number and the logins": {
			tries: []try{
				{err: fleet.ErrDiscovery},
				{err: fleet.ErrNoMatch},
				{hosts: []error{nil}},
				{hosts: []error{nil, down}},
				{hosts: []error{nil, nil}},
			},
			want: "5 2 2 <nil>",
		},
		"a mistake is not tried again": {[]try{{err: fleet.ErrConfig}}, "1 0 0 " + fleet.ErrConfig.Error()},
		"nor is a changed key":         {[]try{{hosts: []error{nil, hostkey.ErrChanged}}}, "1 2 1 <nil>"},
		"the last results are kept":    {[]try{{hosts: []error{nil, down}}}, "17 2 1 <nil>"},
		"too few is an error":          {[]try{{hosts: []error{nil}}}, "17 1 1 after 1m0s there are 1 of the 2 hosts"},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			ok := 0
			attempt := func(context.Context) (results []fleet.Result, _ error) {
				next := c.tries[min(tries, len(c.tries)-1)]
				tries++
				for _, err := range next.hosts {
					results = append(results, fleet.Result{Result: sshrun.ResultOf(err)})
				}
				return results, next.err
			}
			results, err := waitForFleet(t.Context(), time.Minute, 2, attempt)
			for _, result := range results {
				if result.Status == sshrun.OK {
					ok++
				}
			}
			if got := fmt.Sprint(tries, len(results), ok, " ", err); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s: got %s", name, got)
			}
		})
	}
}

func TestRetryDelay(t *testing.T) {
	refused := []fleet.Result{{Result: sshrun.Result{Reason: sshrun.ReasonAuth}}}
	for _, c := range []struct {
		tries   int
		results []fleet.Result
		want    time.Duration
	}{
		{tries: 1, want: 500 * time.Millisecond},
		{tries: 4, want: 2 * time.Second},
		{tries: 99, want: 5 * time.Second},
		{tries: 1, results: refused, want: 3 * time.Second},
		{tries: 99, results: refused, want: 10 * time.Second},
	} {
		if got := retryDelay(c.tries, c.results); got != c.want {
			t.Errorf("after %d tries and %d refusals: got %s, want %s", c.tries, len(c.results), got, c.want)
		}
	}
}
