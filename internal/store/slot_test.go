package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
)

type note struct {
	record.Header
	Text string `json:"text"`
}

func (*note) FormatVersion() int { return 1 }

func wantNote(t *testing.T, slot Slot, want string) {
	t.Helper()
	var got note
	if found, err := slot.Read(&got); !found || got.Text != want {
		t.Errorf("got %q and the error %v, want %q", got.Text, err, want)
	}
}

func TestSlotRead(t *testing.T) {
	tests := []struct {
		name, content string
		wantFound     bool
		wantErr       string
	}{
		{name: "no record"},
		{name: "a valid record", content: `{"version":1,"text":"hello"}`, wantFound: true},
		{name: "a newer format", content: `{"version":2}`, wantErr: "a.json has format version 2"},
		{name: "a damaged record", content: `{"vers`, wantErr: "a.json is damaged"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			slot := newStore(t).slot("notes", "a.json")
			if tt.content != "" {
				writeRaw(t, slot, tt.content)
			}
			found, err := slot.Read(new(note))
			if found != tt.wantFound {
				t.Errorf("got found = %t", found)
			}
			if (err == nil) != (tt.wantErr == "") || !strings.Contains(fmt.Sprint(err), tt.wantErr) {
				t.Errorf("got the error %v, want %q", err, tt.wantErr)
			}
		})
	}
}

func TestSlotWriteCreatesAndThenReplaces(t *testing.T) {
	slot := newStore(t).slot("notes", "a.json")
	for _, text := range []string{"first", "second"} {
		must(t, slot.Write(&note{Text: text}))
		wantNote(t, slot, text)
	}
}

// A racingBackend lets another writer create an object just before each Create.
type racingBackend struct{ backend.Backend }

func (b racingBackend) Create(key string, content []byte) (string, error) {
	if _, err := b.Backend.Create(key, []byte(`{"version":1,"text":"theirs"}`)); err != nil {
		return "", err
	}
	return b.Backend.Create(key, content)
}

func TestSlotWriteRetriesAfterAConflict(t *testing.T) {
	slot := Slot{backend: racingBackend{backend.Folder(t.TempDir())}, key: "a.json"}
	must(t, slot.Write(&note{Text: "ours"}))
	wantNote(t, slot, "ours")
}

func TestClearTemporaryRemovesOnlyTheSlotsOwnFiles(t *testing.T) {
	s := newStore(t)
	wantKept := map[string]bool{
		"a.json":            true,
		".a.json1234567890": false,
		".b.json1234567890": true,
	}
	for name := range wantKept {
		writeRaw(t, s.slot(name), "{}")
	}
	s.slot("a.json").ClearTemporary()
	for name, want := range wantKept {
		if kept := exists(filepath.Join(s.Dir(), name)); kept != want {
			t.Errorf("%s: got kept = %t", name, kept)
		}
	}
}

func TestSlotsUnderListsOnlyRecords(t *testing.T) {
	s := newStore(t)
	want := []Slot{s.LockedHosts("r1"), s.LockedHosts("r2")}
	for _, slot := range want {
		must(t, slot.Write(new(note)))
	}
	writeRaw(t, s.slot(want[0].key+".bak"), "{}")
	writeRaw(t, s.LockedHosts(".temporary"), "{}")
	if got, err := s.slotsUnder("claims/locks"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
