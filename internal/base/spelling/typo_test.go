package spelling

import (
	"strings"
	"testing"
)

func TestIsTypo(t *testing.T) {
	for pair, want := range map[string]bool{
		"Prod prod": true, "prdo prod": true, "prxx prod": true, "bd db": true, "db-l db-1": true, "wbe-1 web-7": true,
		"prod production": true, "production prod": true, "stage staging": true, "db db-1": true, "Evn Env": true,

		"prod prod": false, "db-1 db-2": false, "db-1 db-10": false, "DB-1 db-2": false,
		"db web": false, "db-1 web-1": false,
		"dev web": false, "prod-db prod-web": false, "prod-a prod-web": false, "a b": false, "prod staging": false,
		"eu-west-1 us-west-1": false, "d db-1": false,
	} {
		word, actual, _ := strings.Cut(pair, " ")
		if got := IsTypo(word, actual); got != want {
			t.Errorf("IsTypo(%q, %q) = %t", word, actual, got)
		}
	}
}
