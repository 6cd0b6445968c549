package transfer

import (
	"io/fs"
	"strings"
	"testing"
)

func TestAttributeReport(t *testing.T) {
	for _, c := range []struct {
		lsMode, linkCount, result string
		wantWarning               string
		wantACLSafe               bool
	}{
		{lsMode: "-rw-r--r--+", linkCount: "1", result: "kept", wantACLSafe: true},
		{lsMode: "-rw-r--r--", linkCount: "1", result: "cannot", wantACLSafe: true},
		{lsMode: "-rw-r--r--+", linkCount: "1", result: "cannot", wantWarning: "GNU cp"},
		{lsMode: "-rw-r--r--@", linkCount: "1", result: "cannot", wantWarning: "GNU cp", wantACLSafe: true},
		{lsMode: "-rw-r--r--", linkCount: "2", result: "kept", wantWarning: "hard links", wantACLSafe: true},
		{
			lsMode: "--w-------", linkCount: "1", result: "cp: cannot open",
			wantWarning: "may be lost: cp: cannot open", wantACLSafe: true,
		},
	} {
		report := attributeReport{lsMode: c.lsMode, linkCount: c.linkCount, result: c.result}
		got := strings.Join(report.warnings(), "")
		if !strings.Contains(got, c.wantWarning) || (got == "") != (c.wantWarning == "") {
			t.Errorf("%+v: got the warning %q, want %q", report, got, c.wantWarning)
		}
		if got := report.aclIsSafe(); got != c.wantACLSafe {
			t.Errorf("%+v: aclIsSafe is %t", report, got)
		}
	}
}

func TestOctal(t *testing.T) {
	for mode, want := range map[fs.FileMode]string{
		0o644:                              "0644",
		fs.ModeSetuid | 0o755:              "4755",
		fs.ModeSetgid | 0o750:              "2750",
		fs.ModeDir | fs.ModeSticky | 0o777: "1777",
	} {
		if got := octal(mode); got != want {
			t.Errorf("%s: got %s, want %s", mode, got, want)
		}
	}
}
