package roster_test

import (
	"testing"

	"github.com/cloudroster/roster/roster"
)

func TestSourceCovers(t *testing.T) {
	region := roster.Source{Provider: "p", Account: "1", Region: "eu"}
	for source, want := range map[roster.Source]bool{
		region:                        true,
		{Provider: "p"}:               true,
		{Provider: "p", Account: "1"}: true,
		{Provider: "p", Region: "eu"}: true,
		{Provider: "q"}:               false,
		{Provider: "p", Account: "2"}: false,
		{Provider: "p", Region: "us"}: false,
	} {
		if got := source.Covers(region); got != want {
			t.Errorf("%v: got %t, want %t", source, got, want)
		}
	}
	if region.Covers(roster.Source{Provider: "p"}) {
		t.Error("one region covers the whole provider")
	}
}
