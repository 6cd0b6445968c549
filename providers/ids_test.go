package providers_test

import (
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestIDShape(t *testing.T) {
	shape := providers.IDShape{Prefix: "vm-", Digits: "01", MinLength: 2, Reserved: []int{4}}
	type verdict struct{ starts, fits, reserved bool }
	for word, want := range map[string]verdict{
		"": {starts: true}, "v": {starts: true}, "vm-0": {starts: true}, "vm-01": {true, true, false}, "vm-0110": {true, true, true},
		"vm-0210": {}, "0110": {}, "web": {},
	} {
		if got := (verdict{shape.FitsStart(word), shape.Fits(word), shape.Reserves(word)}); got != want {
			t.Errorf("%q: got %+v, want %+v", word, got, want)
		}
	}
	if unknown := (providers.IDShape{}); !unknown.Fits("web") || !unknown.FitsStart("web") || unknown.Reserves("web") {
		t.Error("an unknown shape must fit every word and reserve none")
	}
}
