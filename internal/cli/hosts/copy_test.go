package hosts

import (
	"testing"

	"github.com/cloudroster/roster/internal/engine/spec"
)

func TestATrailingSlashIsRefusedOnlyWhereItIsAmbiguous(t *testing.T) {
	for from, ambiguous := range map[string]bool{
		"site/":    true,
		"a/site//": true,
		"site":     false,
		"site/.":   false,
		"site/./":  false,
		"./":       false,
		"../":      false,
		"/":        false,
	} {
		if err := checkSlash(spec.Copy{From: from, Sync: true}); (err != nil) != ambiguous {
			t.Errorf("%s with --sync: got %v", from, err)
		}
		if err := checkSlash(spec.Copy{From: from}); err != nil {
			t.Errorf("%s without --sync: got %v", from, err)
		}
	}
}
