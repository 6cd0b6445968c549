package journal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/sshrun"
)

func TestUnfinished(t *testing.T) {
	site := Copy{From: "/home/me/site", To: "/srv/site"}
	const ok, failed = sshrun.OK, sshrun.Failed
	// An attempt holds the status of the hosts a, b, c and nas in one run.
	type attempt [4]sshrun.Status
	tests := []struct {
		name     string
		work     string
		made     Copy
		attempts []attempt
		want     string
	}{
		{name: "no earlier run"},
		{
			name: "a copy that succeeded everywhere",
			work: "put site", made: site,
			attempts: []attempt{{ok, ok, ok, ok}},
		},
		{
			name: "one failure keeps every host",
			work: "put site", made: site,
			attempts: []attempt{{ok, failed, ok, ok}},
			want:     "a b c nas",
		},
		{
			name: "a job's copy",
			work: "job deploy: put site", made: site,
			attempts: []attempt{{ok, failed, ok, ok}},
			want:     "a b c nas",
		},
		{
			name: "a successful retry finishes the copy",
			work: "put site", made: site,
			attempts: []attempt{{ok, failed, ok, ok}, {ok, ok, ok, ok}},
		},
		{
			name: "a failed copy of another folder",
			work: "put other", made: Copy{From: "/home/me/other", To: "/srv/site"},
			attempts: []attempt{{ok, failed, ok, ok}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newRuns(t)
			for i, statuses := range tt.attempts {
				w := beginWith(t, s, Summary{ID: fmt.Sprint("r", i), Time: time.Unix(int64(i), 0), Work: tt.work}, Options{})
				for host, status := range statuses {
					e := ended(host, status)
					e.Made = tt.made
					w.Add(e)
				}
				must(t, w.Close())
			}
			unfinished, err := s.HostsWithUnfinishedCopy(site)
			must(t, err)
			var names []string
			for _, h := range hosts {
				if unfinished[h.Identity()] {
					names = append(names, h.Name)
				}
			}
			if got := strings.Join(names, " "); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
