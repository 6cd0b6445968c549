package store

import (
	"testing"
	"time"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func readResult(t *testing.T, s *Store, h *roster.Host, job string) *JobResult {
	result, err := s.JobResult(h, job, func(err error) { t.Errorf("a record was skipped: %v", err) })
	must(t, err)
	return result
}

// saveResult records that the job "backup" succeeded on a host.
func saveResult(t *testing.T, s *Store, h *roster.Host, started time.Time) {
	t.Helper()
	result := readResult(t, s, h, "backup")
	result.Started = started
	result.Status = sshrun.OK
	must(t, s.SaveJobResult(result))
}

func TestAJobResultBelongsToOneJobAndInstance(t *testing.T) {
	s := newStore(t)
	saveResult(t, s, instance("web", "i-1"), time.Unix(1e9, 0))
	tests := []struct {
		name string
		host *roster.Host
		job  string
		want sshrun.Status
	}{
		{"the same instance", instance("web", "i-1"), "backup", sshrun.OK},
		{"the instance after a rename", instance("renamed", "i-1"), "backup", sshrun.OK},
		{"another instance of the same name", instance("web", "i-2"), "backup", ""},
		{"another job", instance("web", "i-1"), "patch", ""},
	}
	for _, tt := range tests {
		if got := readResult(t, s, tt.host, tt.job); got.Status != tt.want || got.Job != tt.job {
			t.Errorf("%s: got %+v, want the status %q", tt.name, got, tt.want)
		}
	}
}

func TestAnUnreadableJobResultIsSkipped(t *testing.T) {
	s := newStore(t)
	web := instance("web", "i-1")
	writeRaw(t, s.jobResultSlot(web.Identity(), "backup"), `{"version":99,"started":"2030-01-01T00:00:00Z"}`)
	writeRaw(t, s.slot(scheduleKey(testFleet), "last", "old.json"), `{"vers`)
	var skipped []error
	got, err := s.JobResult(web, "backup", func(err error) { skipped = append(skipped, err) })
	must(t, err)
	if !got.Started.IsZero() || len(skipped) != 2 {
		t.Errorf("got %+v, and skipped %v", got, skipped)
	}
}
