package rollout

import (
	"context"
	"testing"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// lastEntry is a Recorder that keeps only the latest entry.
type lastEntry struct{ entry journal.Entry }

func (l *lastEntry) Add(e journal.Entry) { l.entry = e }
func (*lastEntry) Sync() bool            { return true }

// stubHost is a Host that supports only a login and work that succeeds.
type stubHost struct {
	Host
	loginErr error
}

func (h stubHost) Login(context.Context) error        { return h.loginErr }
func (stubHost) Work(context.Context, *HostRun) error { return nil }

func TestAHostStaysDownInTheJournalUntilALoginSucceeds(t *testing.T) {
	tests := []struct {
		name     string
		loginErr error
		wantBoot string
		wantDown bool
	}{
		{name: "still down", loginErr: errNoAnswer, wantBoot: "unknown", wantDown: true},
		{name: "back up"},
	}
	for _, test := range tests {
		var recorder lastEntry
		r := HostRun{
			Stages:   Stages{Order: []journal.Stage{journal.Work}},
			Host:     stubHost{loginErr: test.loginErr},
			Recorder: &recorder,
			Down:     true,
		}
		err := r.Run(t.Context())
		r.End(journal.NewResult(sshrun.ResultOf(err)))
		if recorder.entry.Boot != test.wantBoot || r.OutOfService() != test.wantDown {
			t.Errorf("%s: the journal has %+v, and OutOfService is %t", test.name, recorder.entry, r.OutOfService())
		}

		var resumed HostRun
		resumed.Restore(recorder.entry)
		if resumed.Down != test.wantDown || resumed.Boot != "" {
			t.Errorf("%s: the host is resumed with Down %t and the boot id %q", test.name, resumed.Down, resumed.Boot)
		}
	}
}
