package paced

import (
	"context"
	"testing"
)

func TestIs(t *testing.T) {
	parent := t.Context()
	marked := Mark(parent)
	child, cancel := context.WithCancel(marked)
	defer cancel()
	tests := []struct {
		name string
		ctx  context.Context
		want bool
	}{
		{name: "the parent of a marked context", ctx: parent, want: false},
		{name: "a marked context", ctx: marked, want: true},
		{name: "the child of a marked context", ctx: child, want: true},
	}
	for _, test := range tests {
		if got := Is(test.ctx); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}
