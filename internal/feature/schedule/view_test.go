package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestRemove(t *testing.T) {
	const backup = "backup: {every: 1h, command: 'true'}"
	tests := []struct {
		name   string
		target string
		// files holds the "jobs" of each folder in schedule.d.
		files map[string]string
		// wantJobs lists the jobs that are left, as HOST/JOB.
		wantJobs string
		wantErr  string
	}{
		{
			name: "other jobs stay", target: "db",
			files:    map[string]string{"db": backup + ", vacuum: {every: 1d, command: 'true'}"},
			wantJobs: "db/vacuum",
		},
		{
			name: "other hosts keep the job", target: "db",
			files:    map[string]string{"db": backup, "web-id2": backup},
			wantJobs: "web-id2/backup",
		},
		{
			name: "a host that has left the fleet", target: "old",
			files:    map[string]string{"old": backup, "older": backup},
			wantJobs: "older/backup",
		},
		{
			name: "all the instances that share a folder", target: "web",
			files: map[string]string{"web": backup},
		},
		{
			name: "only one of the instances that share a folder", target: "id2",
			files:    map[string]string{"web": backup},
			wantJobs: "web-id2/backup web-id3/backup", wantErr: "which web-id3 shares",
		},
		{
			name: "a job that the host does not have", target: "db",
			wantErr: `no selected host has a job "backup"`,
		},
		{
			name: "a job that another refers to", target: "db",
			files:    map[string]string{"db": "backup: &b {every: 1h, command: 'true'}, copy: *b"},
			wantJobs: "db/backup db/copy", wantErr: "refers to this one by an anchor",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := fleettest.New(t)
			for _, name := range []string{"db", "web", "web"} {
				w.Add(providers.Instance{Name: name})
			}
			for folder, jobs := range tt.files {
				w.Write("schedule.d/"+folder+"/_schedule.yaml", "jobs: {"+jobs+"}")
			}
			view, err := openAt(w, 0).View(t.Context(), tt.target, true)
			w.Check(err)
			if _, err := view.Remove(t.Context(), "backup"); !errorContains(err, tt.wantErr) {
				t.Errorf("got the error %v, want %q", err, tt.wantErr)
			}

			view, err = openAt(w, 0).View(t.Context(), "*", false)
			w.Check(err)
			var jobs []string
			for _, row := range rowsOf(w, view) {
				jobs = append(jobs, fmt.Sprint(row.Host, "/", row.Job))
			}
			if !slices.Equal(jobs, strings.Fields(tt.wantJobs)) {
				t.Errorf("the jobs left are %q, want %q", jobs, tt.wantJobs)
			}
		})
	}
}
