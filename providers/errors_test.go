package providers

import (
	"errors"
	"testing"
)

func TestErrorText(t *testing.T) {
	partial := &PartialError{Regions: map[string]error{
		"us-east1":   errors.New("us is down"),
		"asia-east1": errors.New("asia is down"),
	}}
	tests := []struct {
		err  error
		want string
	}{
		{&Error{Message: "no region"}, "no region"},
		{&Error{Message: "no region", Hint: "set regions"}, "no region; set regions"},
		{partial, "asia is down; us is down"},
	}
	for _, test := range tests {
		if got := test.err.Error(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
