package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
)

func TestNextTime(t *testing.T) {
	// A Friday, 22:30:45 UTC, on a machine in another zone.
	from := time.Date(2030, 1, 4, 22, 30, 45, 0, time.UTC).In(time.FixedZone("east", 5*3600))
	for _, c := range []struct{ cron, every, want string }{
		{cron: "0 2 * * *", want: "Sat 02:00"},
		{cron: "@hourly", want: "Fri 23:00"},
		{cron: "0 0 * * 7", want: "Sun 00:00"},
		{cron: "0  0 * * 6-7", want: "Sat 00:00"},
		{every: "90m", want: "Sat 00:00"},
		{every: "1d", want: "Sat 22:30"},

		// These schedules are refused.
		{cron: "TZ="},
		{cron: "@every 1s"},
		{cron: "* * * *"},
		{cron: "0 0 30 2 *"},
		{every: "30"},
		{cron: "@daily", every: "1h"},
		{},
	} {
		j := Job{Definition: job.Definition{Name: "j"}, Cron: c.cron, Every: c.every}
		j.Spec.Work.Command = &spec.Command{Line: "true"}
		got := ""
		if j.Check() == nil {
			got = j.next(from).UTC().Format("Mon 15:04")
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestNightsOnWhichClocksChange(t *testing.T) {
	for _, c := range []struct{ zone, cron, every, from, want string }{
		// Berlin skips from 02:00 to 03:00 on 31 March 2030, and shows 02:00 twice on 27 October.
		{"Europe/Berlin", "30 2 * * *", "", "03-30 12:00", "31 03:00 CEST, 01 02:30 CEST, 02 02:30 CEST"},
		{"Europe/Berlin", "30 2 * * *", "", "10-26 12:00", "27 02:30 CEST, 28 02:30 CET, 29 02:30 CET"},
		{"Europe/Berlin", "0 3 * * *", "", "03-30 12:00", "31 03:00 CEST, 01 03:00 CEST, 02 03:00 CEST"},
		{"Europe/Berlin", "0 2 * * sun", "", "03-30 12:00", "31 03:00 CEST, 07 02:00 CEST, 14 02:00 CEST"},
		{"Europe/Berlin", "0,30 2 * * *", "", "03-30 12:00", "31 03:00 CEST, 01 02:00 CEST, 01 02:30 CEST"},
		{"Europe/Berlin", "30 * * * *", "", "03-31 01:00", "31 01:30 CET, 31 03:30 CEST, 31 04:30 CEST"},
		{"Europe/Berlin", "30 * * * *", "", "10-27 01:45", "27 02:30 CEST, 27 02:30 CET, 27 03:30 CET"},
		{"Europe/Berlin", "", "1d", "03-29 23:30", "30 23:30 CET, 31 23:30 CEST, 01 23:30 CEST"},
		{"Europe/Berlin", "", "1d", "10-26 00:30", "27 00:30 CEST, 28 00:30 CET, 29 00:30 CET"},
		{"Europe/Berlin", "", "90m", "03-31 00:00", "31 01:30 CET, 31 04:00 CEST, 31 05:30 CEST"},
		// Havana has no midnight on 10 March, and two on 3 November. Lord Howe moves by half an hour.
		{"America/Havana", "@daily", "", "03-09 12:00", "10 01:00 CDT, 11 00:00 CDT, 12 00:00 CDT"},
		{"America/Havana", "@daily", "", "11-02 12:00", "03 00:00 CDT, 04 00:00 CST, 05 00:00 CST"},
		{"Australia/Lord_Howe", "15 2 * * *", "", "10-05 12:00", "06 02:30 +11, 07 02:15 +11, 08 02:15 +11"},
	} {
		next, err := parseTiming(c.cron, c.every, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.ParseInLocation("2006-01-02 15:04", "2030-"+c.from, zone)
		var got []string
		for range 3 {
			at = next(at.Add(20 * time.Second)) // a tick is always a little late
			got = append(got, at.In(zone).Format("02 15:04 MST"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestADailyJobRunsOnceOnEveryDayOfTheYear(t *testing.T) {
	zones := []string{
		"UTC", "Europe/London", "America/New_York", "America/Santiago", "America/Havana",
		"Africa/Casablanca", "Australia/Lord_Howe", "Antarctica/Troll", "Pacific/Kiritimati",
	}
	for _, name := range zones {
		zone, _ := time.LoadLocation(name)
		for _, spec := range []string{"0 0 * * *", "30 1 * * *", "0 2 * * *", "59 2 * * *", "30 23 * * *"} {
			next, err := parseTiming(spec, "", name)
			if err != nil {
				t.Fatal(err)
			}
			// The zone files list no transitions as late as 2040, so Go derives that year's from their rules.
			for _, year := range []int{2028, 2040} {
				at := time.Date(year, 1, 1, 23, 59, 0, 0, zone)
				for i := range 370 {
					at = next(at)
					got := at.In(zone).Format(time.DateOnly)
					want := time.Date(year, 1, 2+i, 12, 0, 0, 0, zone).Format(time.DateOnly)
					if got != want {
						t.Fatalf("%q in %s: got %s, want %s", spec, name, at.In(zone), want)
					}
				}
			}
		}
	}
}

// FuzzTiming checks that the next firing is always later, so that no job is due again as soon as it has started.
func FuzzTiming(f *testing.F) {
	f.Add("*/15 2,3 * * 5-7", "", uint8(0), uint32(1900000000))
	f.Add("30 * 29 feb *", "", uint8(1), uint32(2240500000))
	f.Add("", "1d", uint8(2), uint32(1919300000))
	zones := []string{"Europe/Berlin", "America/Havana", "Australia/Lord_Howe", ""}
	f.Fuzz(func(t *testing.T, spec, every string, zone uint8, seconds uint32) {
		next, err := parseTiming(spec, every, zones[int(zone)%len(zones)])
		// Near 2100, which is no leap year, the library does not look far enough ahead to find 29 February.
		if from := time.Unix(int64(seconds), 0); err == nil && from.Year() < 2090 && !next(from).After(from) {
			t.Errorf("after %s comes %s", from, next(from))
		}
	})
}
