package capped

import (
	"io"
	"strings"
	"testing"
)

func TestMessage(t *testing.T) {
	thousand := strings.Repeat("x", 1000)
	tests := []struct {
		name              string
		limit             int
		text              string
		wantRaw, wantLine string
	}{
		{name: "empty"},
		{name: "several lines", text: " no such\r\n\thost\n", wantRaw: " no such\r\n\thost\n", wantLine: "no such host"},
		{name: "past the limit", limit: 7, text: "banner\nfailed\n", wantRaw: "failed\n", wantLine: "failed"},
		{name: "past the default limit", text: "a" + thousand, wantRaw: thousand, wantLine: thousand},
	}
	for _, test := range tests {
		m := Message{Limit: test.limit}
		_, _ = io.WriteString(&m, test.text)
		if got := m.Raw(); got != test.wantRaw {
			t.Errorf("%s: Raw() = %q, want %q", test.name, got, test.wantRaw)
		}
		if got := m.String(); got != test.wantLine {
			t.Errorf("%s: String() = %q, want %q", test.name, got, test.wantLine)
		}
	}
}

func TestMessageCutSuffix(t *testing.T) {
	var m Message
	_, _ = io.WriteString(&m, "Sorry. Password:")
	if m.CutSuffix("Sorry.") || m.Raw() != "Sorry. Password:" {
		t.Errorf("text that is not at the end: got %q", m.Raw())
	}
	if !m.CutSuffix("Password:") || m.Raw() != "Sorry. " {
		t.Errorf("text at the end: got %q", m.Raw())
	}
}

func TestMessageResetKeepsTheLimit(t *testing.T) {
	m := Message{Limit: 3}
	_, _ = io.WriteString(&m, "first")
	m.Reset()
	if got := m.Raw(); got != "" {
		t.Errorf("after Reset: got %q", got)
	}
	_, _ = io.WriteString(&m, "second")
	if got := m.Raw(); got != "ond" {
		t.Errorf("after another write: got %q, want the last three bytes", got)
	}
}
