package target

import (
	"slices"
	"testing"
)

func TestMeaningReturnsTheMostSpecificWordLast(t *testing.T) {
	words := NewWords([]string{"web-i-1", "old-i-1", "taken-i-1", "i-1", "i-2", "web", "web-i-11", "xi-1", "db"})
	instance := fakeSubject{"name": {"web"}, "id": {"i-1"}, "refuses": {"taken-i-1"}}
	if got, want := words.Matching(instance), []string{"web", "i-1", "old-i-1", "web-i-1"}; !slices.Equal(got, want) {
		t.Errorf("for an instance got %q, want %q", got, want)
	}
	if got := words.Matching(fakeSubject{"name": {"db"}}); !slices.Equal(got, []string{"db"}) {
		t.Errorf("for a machine got %q", got)
	}
}
