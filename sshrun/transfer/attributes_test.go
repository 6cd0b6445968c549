package transfer

import (
	"strings"
	"testing"
)

func TestWhatIsSaidOfLostAttributes(t *testing.T) {
	for _, c := range []struct{ ls, verdict, want string }{
		{"-rw-r--r--+ 1", "kept", ""}, {"-rw-r--r-- 1", "cannot", ""},
		{"-rw-r--r--+ 1", "cannot", "GNU cp"}, {"-rw-r--r--@ 1", "cannot", "GNU cp"},
		{"--w------- 1", "cp: cannot open", "may be lost: cp: cannot open"}, {"-rw-r--r-- 2", "kept", "hard links"},
	} {
		if got := strings.Join(lossesOf(strings.Fields(c.ls), c.verdict), ""); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
