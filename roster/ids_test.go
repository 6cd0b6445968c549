package roster_test

import (
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

var mixedShapes = map[string]providers.IDShape{
	"":    {Digits: "0123456789"},
	"ec2": {Prefix: "i-", Digits: "abc", Reserved: []int{3}},
	"gce": {Digits: "0123456789", MinLength: 10},
}

func TestIDsTakePrecedenceOverNames(t *testing.T) {
	config := roster.Config{IDShapes: mixedShapes, Hosts: []*roster.Entry{{Name: "nas-i-bbb", Address: "h"}}}
	inventory := resolve(t, config,
		providers.Instance{ID: "1", Name: "db"},
		providers.Instance{ID: "2", Name: "db-1"},
		providers.Instance{ID: "3", Name: "copy-of-1"},
		providers.Instance{ID: "4", Name: "gone", State: "stopped"},
		providers.Instance{ID: "5", Name: "4"},
		providers.Instance{ID: "6", Name: "i-aaa"},
		providers.Instance{ID: "7", Name: "i-aa"},
		providers.Instance{ID: "8", Name: "own-8"},
	)
	for word, want := range map[string]string{
		"1":         "db",
		"db-1":      "db",
		"earlier-1": "db",
		"copy-of-1": "db",
		"2":         "db-1-2",
		"db-1-2":    "db-1-2",
		"G@id:db-1": "",
		"4":         "",
		"5":         "4-5",
		"i-aaa":     "",
		"6":         "i-aaa-6",
		"i-aa":      "i-aa",
		"own-8":     "own-8",
		"nas-i-bbb": "nas-i-bbb",
	} {
		if got := names(mustSelect(t, inventory, word).Hosts); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func TestOnlyAnIDOfTheDeclaredShapeCounts(t *testing.T) {
	for _, driver := range []string{"gce", "lab"} {
		inventory := resolve(t, roster.Config{IDShapes: mixedShapes},
			providers.Instance{Driver: driver, ID: "101", Name: "web-102"},
			providers.Instance{Driver: driver, ID: "102", Name: "103"},
			providers.Instance{Driver: driver, ID: "103", Name: "cache"},
			providers.Instance{Driver: driver, ID: "i-abc", Name: "db"},
			providers.Instance{Driver: "ec2", ID: "i-abc", Name: "mail"},
		)
		for word, want := range map[string]string{
			"web-103":         "",
			"web-102":         "web-102",
			"103":             "103",
			"101":             "",
			"instance_id=103": "cache",
			"i-abc":           "mail",
			"old-i-abc":       "mail",
		} {
			if got := names(mustSelect(t, inventory, word).Hosts); got != want {
				t.Errorf("%s, %s: got %q, want %q", driver, word, got, want)
			}
		}
	}
}

func TestHadKey(t *testing.T) {
	config := roster.Config{IDShapes: ec2Shapes, Hosts: []*roster.Entry{{Name: "nas-i-1", Address: "h"}}}
	web := selectOne(t, resolve(t, config, providers.Instance{ID: "i-1", Name: "web"}), "web")
	for key, want := range map[string]bool{
		"web-i-1": true,
		"old-i-1": true,
		"web":     false,
		"web-i-2": false,
		"nas-i-1": false, // the name of a machine
	} {
		if got := web.HadKey(key); got != want {
			t.Errorf("HadKey(%q) = %t, want %t", key, got, want)
		}
	}
}
