package report

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// startHosts returns a reporter for total hosts, named web-1 and so on. The first hosts are running, at the given stages.
func startHosts(t *testing.T, o Options, total int, stages ...string) *Reporter {
	t.Helper()
	var hosts []*roster.Host
	for i := range total {
		hosts = append(hosts, &roster.Host{Name: fmt.Sprint("web-", i+1)})
	}
	r := New(hosts, o)
	for i, stage := range stages {
		if _, err := r.Output(i); err != nil {
			t.Fatal(err)
		}
		r.Watch().Stage(i, stage)
	}
	return r
}

func TestProgressLineNamesFewHostsAndCountsMany(t *testing.T) {
	for want, stages := range map[string][]string{
		"running on web-1 (0 of 6 done, 0s)":                        {""},
		"draining web-2, checking web-{1,3} (0 of 6 done, 0s)":      {"health", "before", "health"},
		"logging in to 5 hosts, restoring 1 host (0 of 6 done, 0s)": {"after", "login", "login", "login", "login", "login"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := startHosts(t, Options{}, 6, stages...).progressLine(); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestProgressLineTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startHosts(t, Options{Stderr: io.Discard}, 6, "work", "work")
		r.Watch().Wave(2, 3)
		r.Watch().Copied(2048)
		r.Add(fleet.Result{Index: 0, Result: sshrun.Result{Status: sshrun.OK}})
		r.Add(fleet.Result{Index: 1, Result: sshrun.Result{Status: sshrun.Failed}})
		time.Sleep(19500 * time.Millisecond) // on synctest's fake clock
		if got, want := r.progressLine(), "wave 2/3: 2 of 6 done, 1 not ok, 2.0 KiB, 19s"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestTheProgressLineFitsTheTerminalAndIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		r := startHosts(t, Options{Stderr: &stderr, Width: func() int { return 11 }}, 1, "work")
		time.Sleep(300 * time.Millisecond) // one redraw, on synctest's fake clock
		r.Abandon()
		if got, want := stderr.String(), "\r\x1b[?7lrunning on\x1b[K\x1b[?7h\r\x1b[K"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
