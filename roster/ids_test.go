package roster_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func inventoryOf(t *testing.T, c roster.Config, instances ...providers.Instance) *roster.Inventory {
	for i := range instances {
		instances[i].State, instances[i].PrivateIP = cmp.Or(instances[i].State, providers.StateRunning), "10.0.0.1"
	}
	c.Providers = []*roster.Provider{{Name: "p"}}
	c.IDShapes = map[string]providers.IDShape{
		"":    {Digits: "0123456789"},
		"ec2": {Prefix: "i-", Digits: "abc", Reserved: []int{3}},
		"gce": {Digits: "0123456789", MinLength: 10},
	}
	inventory, err := c.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: instances}})
	if err != nil {
		t.Fatal(err)
	}
	return inventory
}

func TestWhatAWordMeans(t *testing.T) {
	inventory := inventoryOf(t, roster.Config{Hosts: []*roster.Entry{{Name: "nas-i-bbb", Address: "h"}}},
		providers.Instance{ID: "1", Name: "db"}, providers.Instance{ID: "2", Name: "db-1"}, providers.Instance{ID: "3", Name: "copy-of-1"},
		providers.Instance{ID: "4", Name: "gone", State: "stopped"}, providers.Instance{ID: "5", Name: "4"},
		providers.Instance{ID: "6", Name: "i-aaa"}, providers.Instance{ID: "7", Name: "i-aa"}, providers.Instance{ID: "8", Name: "own-8"},
	)
	for word, want := range map[string]string{
		"1": "db", "db-1": "db", "earlier-1": "db", "copy-of-1": "db", "2": "db-1-2", "db-1-2": "db-1-2", "G@id:db-1": "",
		"4": "", "5": "4-5", "i-aaa": "", "6": "i-aaa-6", "i-aa": "i-aa", "own-8": "own-8", "nas-i-bbb": "nas-i-bbb",
	} {
		sel, err := inventory.Select(word, nil)
		if got := strings.Join(roster.Names(sel.Hosts), " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", word, got, err, want)
		}
	}
}

func TestOnlyAnIDOfTheDeclaredShapeCounts(t *testing.T) {
	for _, driver := range []string{"gce", "lab"} {
		inventory := inventoryOf(t, roster.Config{},
			providers.Instance{Driver: driver, ID: "101", Name: "web-102"},
			providers.Instance{Driver: driver, ID: "102", Name: "103"},
			providers.Instance{Driver: driver, ID: "103", Name: "cache"},
			providers.Instance{Driver: driver, ID: "i-abc", Name: "db"},
			providers.Instance{Driver: "ec2", ID: "i-abc", Name: "mail"},
		)
		for word, want := range map[string]string{
			"web-103": "", "web-102": "web-102", "103": "103", "101": "", "instance_id=103": "cache",
			"i-abc": "mail", "old-i-abc": "mail",
		} {
			selection, err := inventory.Select(word, nil)
			if got := strings.Join(roster.Names(selection.Hosts), " "); got != want || err != nil {
				t.Errorf("%s, %s: got %q, %v; want %q", driver, word, got, err, want)
			}
		}
	}
}

func TestGroupsMayNameGroupsInAnyOrder(t *testing.T) {
	var c roster.Config
	for _, g := range [][2]string{{"outer", "@inner or db"}, {"rest", "not @outer"}, {"inner", "@web and not web-b"}, {"web", "web-*"}} {
		c.Groups = append(c.Groups, roster.Group{Name: g[0], Target: roster.Setting[string]{Value: g[1]}})
	}
	all, _ := inventoryOf(t, c, providers.Instance{ID: "1", Name: "db"}, providers.Instance{ID: "2", Name: "web-a"}, providers.Instance{ID: "3", Name: "web-b"}).Select("*", nil)
	if got := fmt.Sprint(all.Hosts[0].Groups, all.Hosts[1].Groups, all.Hosts[2].Groups); got != "[outer] [inner outer web] [rest web]" {
		t.Error(got)
	}
}
