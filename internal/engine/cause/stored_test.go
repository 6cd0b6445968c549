package cause_test

import (
	"testing"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func TestARecordedResultGetsTheSameAdvice(t *testing.T) {
	for _, err := range cause.Advised() {
		live := sshrun.Result{Status: sshrun.Failed, Exit: 1, Err: err}
		recorded := journal.Entry{Result: journal.NewResult(live)}.Outcome(false)
		if got, want := cause.NextStep(recorded), cause.NextStep(live); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}
