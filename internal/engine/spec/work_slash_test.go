package spec

import (
	"testing"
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
		if err := (Copy{From: from, Sync: true}).CheckSlash(); (err != nil) != ambiguous {
			t.Errorf("%s with --sync: got %v", from, err)
		}
		if err := (Copy{From: from}).CheckSlash(); err != nil {
			t.Errorf("%s without --sync: got %v", from, err)
		}
	}
}
