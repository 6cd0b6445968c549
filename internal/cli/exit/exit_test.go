package exit

import (
	"errors"
	"fmt"
	"testing"

	"github.com/cloudroster/roster/internal/feature/syncer"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func TestExitStatusOfAnError(t *testing.T) {
	for err, want := range map[error]int{
		nil: 0, errors.New("typo"): 2, fleet.ErrConfig: 2, fleet.ErrTarget: 2, fleet.ErrDiscovery: 3, fleet.ErrNoMatch: 4,
		syncer.ErrHook: 1, syncer.ErrNoRecord: 3, fmt.Errorf("wrapped: %w", syncer.ErrRefused): 6, With(9, fleet.ErrNoMatch): 9,
	} {
		if got := StatusOf(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}

func TestExitStatusOfARunDoesNotDependOnTheOrderOfResults(t *testing.T) {
	for statuses, want := range map[[2]sshrun.Status]int{
		{sshrun.OK, sshrun.OK}: 0, {sshrun.OK, sshrun.Unreachable}: 5, {sshrun.Skipped, sshrun.Unreachable}: 5,
		{sshrun.Failed, sshrun.Unreachable}: 1, {sshrun.Lost, sshrun.Skipped}: 1, {sshrun.Timeout, sshrun.OK}: 1,
	} {
		a := statuses[0]
		b := statuses[1]
		if Worse(Worse(OK, a), b) != want || Worse(Worse(OK, b), a) != want {
			t.Errorf("%v: want %d", statuses, want)
		}
	}
}
