package schedule

import (
	"testing"
	"time"
)

func TestNextTime(t *testing.T) {
	// A Friday, 22:30:45 UTC, on a machine in another zone.
	from := time.Date(2030, 1, 4, 22, 30, 45, 0, time.UTC).In(time.FixedZone("east", 5*3600))
	for _, c := range []struct{ cron, every, want string }{
		{"0 2 * * *", "", "Sat 02:00"}, {"@hourly", "", "Fri 23:00"}, {"0 0 * * 7", "", "Sun 00:00"}, {"0  0 * * 6-7", "", "Sat 00:00"},
		{"", "90m", "Sat 00:00"}, {"", "1d", "Sat 22:30"},
		{"TZ=", "", ""}, {"@every 1s", "", ""}, {"* * * *", "", ""}, {"0 0 30 2 *", "", ""}, {"", "30", ""}, {"@daily", "1h", ""}, {"", "", ""},
	} {
		j, got := Job{Name: "j", Command: "true", Cron: c.cron, Every: c.every}, ""
		if j.Check() == nil {
			got = j.next(from).UTC().Format("Mon 15:04")
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
