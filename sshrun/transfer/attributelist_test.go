package transfer

import (
	"strings"
	"testing"
)

func TestOnlyAFileWithNothingToCopyIsSkipped(t *testing.T) {
	line := func(flag string) string { return "-rw-r--r--" + flag + " 0/0 2 2026-01-02 03:04 a: b\n" }
	acl := func(user string) string {
		return line("+") + "  a: user::rw-,user:" + user + ":r--\n  x: 44 system.posix_acl_access\n"
	}
	label := func(kind string) string { return line(".") + "  s: u:r:" + kind + ":s0\n  x: 26 security.selinux\n" }
	plain := line(" ")
	tagged := line("*") + "  x: 4 user.note\n"
	const ok = "status 0\n"
	for name, c := range map[string]struct {
		listing, linkCounts string
		wantSkipped         bool
	}{
		"no attributes":          {plain + plain + ok, "1\n", true},
		"the same ACL":           {acl("7") + acl("7") + ok, "1\n", true},
		"the same label":         {label("etc_t") + label("etc_t") + ok, "1\n", true},
		"another ACL":            {acl("7") + acl("8") + ok, "1\n", false},
		"an ACL to add":          {acl("7") + plain + ok, "1\n", false},
		"an ACL to remove":       {plain + acl("7") + ok, "1\n", false},
		"another label":          {label("shadow_t") + label("etc_t") + ok, "1\n", false},
		"an attribute":           {tagged + plain + ok, "1\n", false},
		"an attribute on both":   {tagged + tagged + ok, "1\n", false},
		"an ACL with no text":    {strings.Repeat(line("+")+"  x: 44 system.posix_acl_access\n", 2) + ok, "1\n", false},
		"a flag with no details": {line("+") + line("+") + ok, "1\n", false},
		"a warning":              {"tar: XATTR support is not available\n" + plain + plain + ok, "1\n", false},
		"a link":                 {plain + "lrwxrwxrwx  0/0 0 2026-01-02 03:04 a -> b\n" + ok, "1\n", false},
		"a missing file":         {plain + ok, "1\n", false},
		"tar failed":             {plain + plain + "status 2\n", "1\n", false},
		"stat failed":            {plain + plain + ok, "", false},
	} {
		r := new(replacement)
		g := &listingGroup{replaced: []*replacement{r}}
		g.attributes.Bytes = []byte(c.listing)
		g.linkCounts.Bytes = []byte(c.linkCounts)
		if skipped := len(g.evaluate()) == 0; skipped != c.wantSkipped || r.aclIsSafe != skipped {
			t.Errorf("%s: skipped is %t, and aclIsSafe is %t", name, skipped, r.aclIsSafe)
		}
	}
}
