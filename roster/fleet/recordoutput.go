package fleet

import (
	"encoding/json"
	"slices"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// journalResult returns a result in the form that the journal stores.
// For a host that is not ok, and for any host of a rollout, that includes the end of its output, with secrets hidden.
func (r *run) journalResult(result Result, tail *outputTail) *journal.Result {
	stored := journal.NewResult(result.Result)
	stored.Stage = journal.Stage(result.Stage)
	stored.Copied = result.Copied
	if len(result.Steps) > 0 {
		stored.Steps, _ = json.Marshal(result.Steps) // this cannot fail, because steps hold only strings
	}
	if result.Status == sshrun.OK && r.lock == nil || r.journal == nil {
		return stored
	}
	hide := redact.NewValues(result.secrets)
	stored.Error = hide.Hide(stored.Error)
	stored.Notes = slices.Clone(stored.Notes)
	for i, note := range stored.Notes {
		stored.Notes[i] = hide.Hide(note)
	}
	stored.Output = r.outputForJournal(tail, result.secrets)
	return stored
}

// outputForJournal returns the end of a host's output, with secrets hidden. Only the start of a run's input
// can be hidden, so a journal that others can read gets no output from a run that has input.
func (r *run) outputForJournal(tail *outputTail, secrets []string) journal.Output {
	if r.hasInput && r.fleet.store.IsShared() {
		return journal.Output{}
	}
	return tail.forJournal(secrets)
}

// journalOutputLimit is how much of the end of each output stream the journal keeps.
const journalOutputLimit = 8 << 10

// An outputTail collects the end of a host's output for the journal.
type outputTail struct {
	stdout, stderr capped.Tail
	wasTruncated   bool
}

// newOutputTail returns a tail that continues from the output that a run recorded before it was resumed.
func newOutputTail(earlier journal.Output) *outputTail {
	t := &outputTail{stdout: capped.Tail{Limit: journalOutputLimit}, stderr: capped.Tail{Limit: journalOutputLimit}}
	_, _ = t.stdout.Write(earlier.Stdout)
	_, _ = t.stderr.Write(earlier.Stderr)
	t.wasTruncated = earlier.Truncated
	return t
}

func (t *outputTail) forJournal(secrets []string) journal.Output {
	hide := redact.NewValues(secrets)
	return journal.Output{
		Kept:      true,
		Stdout:    hide.HideInTail(&t.stdout),
		Stderr:    hide.HideInTail(&t.stderr),
		Truncated: t.wasTruncated || t.stdout.Truncated || t.stderr.Truncated,
	}
}
