package redact

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/capped"
)

func TestNoPartOfAValueSurvivesACut(t *testing.T) {
	const text = "1 KEY=SECRET-VALUE 1"
	for limit := range len(text) + 1 {
		tail := &capped.Tail{Limit: limit}
		_, _ = tail.Write([]byte(text))
		got := string(NewValues([]string{"1", "SECRET", "SECRET-VALUE"}).InTail(tail))
		if _, after, _ := strings.Cut("="+got, "KEY="); strings.ContainsAny(got, "SCRTVALU") || limit == len(text) && after != "(hidden) 1" {
			t.Errorf("the last %d bytes gave %q", limit, got)
		}
	}
}
