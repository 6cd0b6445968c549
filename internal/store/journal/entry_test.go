package journal

import (
	"fmt"
	"testing"

	"github.com/cloudroster/roster/sshrun"
)

func TestOutcomeOfAHostWithNoResult(t *testing.T) {
	tests := []struct {
		entry      Entry
		running    bool
		wantStatus sshrun.Status
		wantError  string
	}{
		{Entry{}, true, Waiting, "<nil>"},
		{Entry{}, false, sshrun.Skipped, "roster ended before this host started"},
		{Entry{Stage: Work}, true, Running, "<nil>"},
		{Entry{Stage: Work}, false, sshrun.Lost, `roster ended during the stage "work"`},
		{Entry{Stage: Before, Passed: true}, false, sshrun.Lost, `roster ended after the stage "before"`},
	}
	for _, tt := range tests {
		got := tt.entry.Outcome(tt.running)
		if got.Status != tt.wantStatus || got.Exit != -1 || fmt.Sprint(got.Err) != tt.wantError {
			t.Errorf("got %+v, want the status %s and the error %q", got, tt.wantStatus, tt.wantError)
		}
	}
}
