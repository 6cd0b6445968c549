package report

import (
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func TestRetryHints(t *testing.T) {
	const (
		retry       = "To retry the hosts that are not ok, use the target @failed.\n"
		retryFailed = "Add --retry-failed to the command below to run the failed hosts again too.\n"
		resume      = "To continue where it stopped: roster resume k3\n"
	)
	result := func(status sshrun.Status) fleet.Result {
		return fleet.Result{Result: sshrun.Result{Status: status}, Host: &roster.Host{Name: "a"}}
	}
	resumable := func(status sshrun.Status) fleet.Result {
		r := result(status)
		r.Resumable = true
		return r
	}
	drained := result(sshrun.Failed)
	drained.Drained = true
	absent := result(sshrun.Unreachable)
	absent.Host.Absent = true

	for name, c := range map[string]struct {
		results []fleet.Result
		want    string
	}{
		"ok":                   {[]fleet.Result{result(sshrun.OK)}, ""},
		"failed":               {[]fleet.Result{result(sshrun.Failed)}, retry},
		"lost":                 {[]fleet.Result{result(sshrun.Lost)}, ""},
		"lost in durable work": {[]fleet.Result{resumable(sshrun.Lost)}, resume},
		"absent":               {[]fleet.Result{absent}, ""},
		"unreachable":          {[]fleet.Result{resumable(sshrun.Unreachable)}, retry},
		"drained":              {[]fleet.Result{drained}, retryFailed + resume},
		"failed, then skipped": {
			results: []fleet.Result{result(sshrun.Failed), resumable(sshrun.Skipped)},
			want:    retry + retryFailed + resume,
		},
	} {
		var stderr strings.Builder
		err := Replay(c.results, "k3", Options{
			Stderr: &stderr,
			Retry:  true,
			Resume: func(id string) string { return "roster resume " + id },
		})
		_, hints, _ := strings.Cut(stderr.String(), "\n") // the first line has the counts
		if err != nil || hints != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, hints, err, c.want)
		}
	}
}

func TestTheSummaryAddsUpCopiesAndGroupsNotes(t *testing.T) {
	ok := sshrun.Result{Status: sshrun.OK, Notes: []string{"a link was skipped"}}
	results := []fleet.Result{
		{Result: ok, Host: &roster.Host{Name: "a"}, Copied: &transfer.Copied{Files: 1, Bytes: 512, Removed: 1000}},
		{Result: ok, Host: &roster.Host{Name: "b"}, Copied: &transfer.Copied{Files: 2, Bytes: 1024, Removed: 1}},
	}
	const want = `
note, 2 hosts: a,b
  a link was skipped

Copied 3 files, 1.5 KiB; deleted 1,001.
2 hosts in 2.0s: 2 ok
`
	var stderr strings.Builder
	err := Replay(results, "", Options{Stderr: &stderr, Quiet: true, Took: 2 * time.Second})
	if err != nil || stderr.String() != want {
		t.Errorf("got %v and %s", err, &stderr)
	}
}
