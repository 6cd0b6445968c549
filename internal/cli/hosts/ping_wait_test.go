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
	refused := &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: sshrun.ErrLoginRefused}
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
		"a mistake is not tried again":        {[]try{{err: fleet.ErrConfig}}, "1 0 0 " + fleet.ErrConfig.Error()},
		"nor is a changed key":                {[]try{{hosts: []error{nil, hostkey.ErrChanged}}}, "1 2 1 <nil>"},
		"the last results are kept":           {[]try{{hosts: []error{nil, down}}}, "17 2 1 <nil>"},
		"a refused login is tried less often": {[]try{{hosts: []error{nil, refused}}}, "8 2 1 <nil>"},
		"too few is an error":                 {[]try{{hosts: []error{nil}}}, "17 1 1 after 1m0s there are 1 of the 2 hosts"},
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
