package providers_test

import (
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestIDShape(t *testing.T) {
	shape := providers.IDShape{
		Prefix:    "vm-",
		Digits:    "01",
		MinLength: 2,
		Reserved:  []int{4},
	}
	type result struct{ fitsStart, fits, declares, reserves bool }
	tests := []struct {
		shape providers.IDShape
		word  string
		want  result
	}{
		{shape: shape, word: "", want: result{fitsStart: true}},
		{shape: shape, word: "v", want: result{fitsStart: true}},
		{shape: shape, word: "vm-0", want: result{fitsStart: true}},
		{shape: shape, word: "vm-01", want: result{fitsStart: true, fits: true, declares: true}},
		{shape: shape, word: "vm-0110", want: result{fitsStart: true, fits: true, declares: true, reserves: true}},
		{shape: shape, word: "vm-0210"},
		{shape: shape, word: "0110"},
		{shape: shape, word: "web"},
		{shape: providers.IDShape{}, word: "web", want: result{fitsStart: true, fits: true}},
	}
	for _, test := range tests {
		got := result{
			fitsStart: test.shape.FitsPrefix(test.word),
			fits:      test.shape.Fits(test.word),
			declares:  test.shape.KnownAndFits(test.word),
			reserves:  test.shape.Reserves(test.word),
		}
		if got != test.want {
			t.Errorf("%q in %+v: got %+v, want %+v", test.word, test.shape, got, test.want)
		}
	}
}
