package store

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func TestVersion1HostKeysAreMatchedByInstanceID(t *testing.T) {
	var old hostIndexV1[string]
	for _, key := range []string{"web-i-1", "before-i-1", "web-i-11", "i-1-i-2", "nas"} {
		old.add(key, key)
	}
	for want, h := range map[string]*roster.Host{
		"web-i-1 before-i-1": {Name: "renamed", Instance: &providers.Instance{ID: "i-1"}},
		"":                   {Name: "nas", Instance: &providers.Instance{ID: "i-3"}},
		"nas":                {Name: "nas"},
	} {
		if got := old.find(h); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v: got %q", h.Identity(), got)
		}
	}
}

func TestAVersion1LastRunGivesItsFailedAndLostHosts(t *testing.T) {
	s := newStore(t)
	writeRaw(t, s.lastRunSlot(testFleet), `{"version":1,"failed":["web-i-1","nas"],"lost":["db-i-2"]}`)
	last, err := lastRunOf(t, s).Get()
	must(t, err)
	tests := []struct {
		group string
		host  *roster.Host
		want  string
	}{
		{"failed", instance("renamed", "i-1"), "web-i-1"},
		{"failed", &roster.Host{Name: "nas"}, "nas"},
		{"failed", instance("db", "i-2"), ""},
		{"lost", instance("db", "i-2"), "db-i-2"},
	}
	for _, tt := range tests {
		if got := last.Groups[tt.group].Find(tt.host); got != tt.want {
			t.Errorf("%s in @%s: got %q, want %q", tt.host.Name, tt.group, got, tt.want)
		}
	}
}

func TestTheNewestLastRunWinsUnderAnyFleetName(t *testing.T) {
	names := []string{testFleet, testFleet + "/config.yaml", testFleet + "/config.yml"}
	for _, newest := range names {
		s := newStore(t)
		for _, name := range names {
			modified := time.Unix(1e9, 0)
			if name == newest {
				modified = modified.Add(time.Hour)
			}
			writeRaw(t, s.lastRunSlot(name), `{"version":1}`)
			must(t, os.Chtimes(s.lastRunSlot(name).Location(), modified, modified))
		}
		if got := s.newestLastRun(); got != s.lastRunSlot(newest) {
			t.Errorf("got %s, want the record of %s", got.key, newest)
		}
	}
}

func TestAVersion1JobResultIsMigrated(t *testing.T) {
	const oldFleet = testFleet + "/config.yaml"
	const oldRecord = `{"version":1,"host":"web-i-1","job":"backup","started":"2030-01-02T00:00:00Z","status":"failed"}`
	oldStart := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	host := instance("renamed", "i-1")
	oldMark := record.Key(oldFleet, "web-i-1", "backup")
	newMark := record.HostKey(host.Identity(), testFleet, "backup")

	tests := []struct {
		name string
		job  string
		// newStart is the start of the host's result in the current format. If it is zero, there is no such result.
		newStart    time.Time
		wantStatus  sshrun.Status
		wantMark    string
		wantOldKept bool
	}{
		{name: "the only result", job: "backup", wantStatus: sshrun.Failed, wantMark: oldMark},
		{
			name: "newer than the current result", job: "backup", newStart: oldStart.Add(-time.Hour),
			wantStatus: sshrun.Failed, wantMark: oldMark,
		},
		{
			name: "older than the current result", job: "backup", newStart: oldStart.Add(time.Hour),
			wantStatus: sshrun.OK, wantMark: newMark,
		},
		{
			name: "of another job", job: "patch",
			wantMark: record.HostKey(host.Identity(), testFleet, "patch"), wantOldKept: true,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newStore(t)
			if !tt.newStart.IsZero() {
				saveResult(t, s, host, tt.newStart)
			}
			oldSlot := s.slot(scheduleKey(oldFleet), "last", "0a1b.json")
			writeRaw(t, oldSlot, oldRecord)

			s = Open(s.Dir(), s.fleet) // a store reads the version 1 results only once
			got := readResult(t, s, host, tt.job)
			if got.Status != tt.wantStatus || got.Mark != tt.wantMark {
				t.Errorf("got %+v, want the status %q and the mark %s", got, tt.wantStatus, tt.wantMark)
			}
			must(t, s.SaveJobResult(got))
			if kept := exists(oldSlot.Location()); kept != tt.wantOldKept {
				t.Errorf("after the save, got old record kept = %t", kept)
			}
		})
	}
}

func TestOldPendingHandlers(t *testing.T) {
	web := instance("web", "i-1")
	nginx := OldPendingHandler{Task: "base/nginx", Watch: "/etc/a /etc/b #1", Files: []string{"/etc/a", "/etc/b"}}
	const steps = `"steps":["base/nginx /etc/a /etc/b #1","not a handler"]`
	tests := []struct {
		name    string
		host    *roster.Host
		key     string
		content string
		want    []OldPendingHandler
		wantErr bool
	}{
		{
			name: "version 1, for an instance", host: web,
			key: "due/" + record.Key(testFleet, "i-1"), content: `{"version":1,` + steps + `}`,
			want: []OldPendingHandler{nginx},
		},
		{
			name: "version 1, for a machine, under the main file's name", host: &roster.Host{Name: "nas"},
			key: "due/" + record.Key(testFleet+"/config.yml", "nas"), content: `{"version":1,` + steps + `}`,
			want: []OldPendingHandler{nginx},
		},
		{
			name: "version 2", host: web,
			key: "owed/" + record.HostKey(web.Identity(), testFleet), content: `{"version":2,` + steps + `}`,
			want: []OldPendingHandler{nginx},
		},
		{
			name: "another instance's record", host: web,
			key: "due/" + record.Key(testFleet, "i-2"), content: `{"version":1,` + steps + `}`,
		},
		{
			name: "a damaged record", host: web,
			key: "owed/" + record.HostKey(web.Identity(), testFleet), content: `{"vers`,
			wantErr: true,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newStore(t)
			slot := s.slot(tt.key + ".json")
			writeRaw(t, slot, tt.content)
			got, forget, err := s.OldPendingHandlers(tt.host)
			if !reflect.DeepEqual(got, tt.want) || (err != nil) != tt.wantErr {
				t.Fatalf("got %+v and the error %v, want %+v", got, err, tt.want)
			}
			if tt.wantErr {
				return
			}
			must(t, forget())
			if kept, wantKept := exists(slot.Location()), len(tt.want) == 0; kept != wantKept {
				t.Errorf("after forget, got record kept = %t", kept)
			}
		})
	}
}
