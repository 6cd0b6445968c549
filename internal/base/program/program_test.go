package program

import (
	"testing"
	"time"
)

func TestOutput(t *testing.T) {
	tests := []struct {
		name, script string
		timeout      time.Duration
		want         string
	}{
		{"success", `echo "$GREETING"; echo noise >&2`, time.Minute, "hello\n"},
		{"failure", `echo half; echo no such >&2; echo host >&2; exit 3`, time.Minute, "exit status 3: no such host"},
		{"silent failure", `exit 1`, time.Minute, "exit status 1"},
		{"endless output", `exec yes`, time.Minute, "its output is past the limit of 1.0 KiB"},
		{"hang", `exec sleep 60`, 10 * time.Millisecond, "no answer within 10ms"},
	}
	for _, test := range tests {
		p := Program{Args: []string{"/bin/sh", "-c", test.script}, Env: []string{"GREETING=hello"}, Timeout: test.timeout}
		output, err := p.Output(t.Context(), 1024)
		got := string(output)
		if err != nil {
			got += err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
