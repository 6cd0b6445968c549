package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/login"
)

func TestDryRun(t *testing.T) {
	outer := &login.Target{Name: "outer"}
	inner := &login.Target{Name: "inner", Jumps: []*login.Target{outer}}
	ann := []string{"ann"}
	logins := []fleet.Login{
		{Host: &roster.Host{Name: "a"}, Wave: 1, Target: &login.Target{Address: "a.test", Users: []string{"ann", "bob"}}},
		{
			Host:   &roster.Host{Name: "b"},
			Wave:   2,
			Target: &login.Target{Address: "b.test", Port: 2222, Users: ann, Jumps: []*login.Target{inner}},
		},
		{
			Host:   &roster.Host{Name: "c", Route: roster.Route{Tunnel: "iap"}},
			Wave:   2,
			Target: &login.Target{Address: "c.test", Users: ann},
		},
		{Host: &roster.Host{Name: "d"}, Target: &login.Target{}, Err: errors.New("stopped")},
	}
	const wantTable = `WAVE  NAME  LOGIN              ROUTE
1     a     ann,bob@a.test:22  direct
2     b     ann@b.test:2222    via outer, inner
2     c     ann@c.test:22      tunnel iap
-     d     -                  unreachable: stopped
`
	var got strings.Builder
	if err := DryRun(&got, logins, false); err != nil || got.String() != wantTable {
		t.Errorf("got %v and\n%s", err, &got)
	}
	const wantJSON = `{"name":"a","wave":1,"address":"a.test","port":22,"users":["ann","bob"],"route":"direct"}` + "\n"
	got.Reset()
	if err := DryRun(&got, logins[:1], true); err != nil || got.String() != wantJSON {
		t.Errorf("got %v and %s", err, &got)
	}
}
