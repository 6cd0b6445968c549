package schedule

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // for machines that have no zone files, as many containers do not

	"github.com/robfig/cron/v3"

	"github.com/cloudroster/roster/internal/base/units"
)

const day = 24 * time.Hour

// parseTiming returns a function that gives the first firing after a time, in UTC.
func parseTiming(spec, every, timezone string) (func(time.Time) time.Time, error) {
	zone, err := time.LoadLocation(timezone)
	switch {
	case err != nil || timezone == "Local": // which would differ from one machine to the next
		return nil, fmt.Errorf("timezone: %q is not the name of a zone, as Europe/Berlin is", timezone)
	case (spec == "") == (every == ""):
		return nil, errors.New("a job needs one of cron and every, and only one")
	case every != "":
		return parseEvery(every, zone)
	}
	return parseCron(spec, zone)
}

func parseEvery(text string, zone *time.Location) (func(time.Time) time.Time, error) {
	every, err := units.Duration(text)
	if err != nil || every < time.Minute {
		return nil, fmt.Errorf("every: %q must be a minute or more, in minutes, hours or days, such as 15m, 6h or 7d", text)
	}
	return func(t time.Time) time.Time {
		// Cron starts a little earlier or later in each minute, which must not cost a whole one.
		t = t.Truncate(time.Minute)
		if every%day == 0 { // days of the calendar, some of which have 23 or 25 hours
			return firstShowing(wallClock(t, zone).Add(every), zone)
		}
		return t.Add(every).UTC()
	}, nil
}

// A calendar is a cron schedule in a time zone. The library is only ever given wall-clock times: by itself, it
// would skip a job on the night that clocks go forward, and run it twice on the night that they go back.
type calendar struct {
	*cron.SpecSchedule
	zone *time.Location
}

// nextAtItsHour fires once for each time of day: at the jump if clocks skip it,
// and the first time if they show it twice.
func (c calendar) nextAtItsHour(t time.Time) time.Time {
	for wall := c.Next(wallClock(t, c.zone)); !wall.IsZero(); wall = c.Next(wall) {
		if at := firstShowing(wall, c.zone); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// nextAnyHour fires whenever clocks show one of its times, so a job that runs
// every hour keeps its pace through a change.
func (c calendar) nextAnyHour(t time.Time) time.Time {
	for within := t; ; {
		offset, end := period(within, c.zone)
		wall := c.Next(t.UTC().Add(offset))
		if wall.IsZero() {
			return wall
		}
		if at := wall.Add(-offset); end.IsZero() || at.Before(end) {
			return at
		}
		t = end.Add(-time.Second)
		within = end
	}
}

// period returns how far a zone's clocks are ahead of UTC at t, and until when. The end is zero for never.
func period(t time.Time, zone *time.Location) (offset time.Duration, end time.Time) {
	_, seconds := t.In(zone).Zone()
	_, end = t.In(zone).ZoneBounds()
	if !end.IsZero() && !end.After(t) { // Go ends the periods that it works out from a rule on the 365th day, even in a leap year
		end = t.Truncate(day).Add(day)
	}
	return time.Duration(seconds) * time.Second, end
}

// wallClock returns what a zone's clocks show at t, as if that were a time in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	offset, _ := period(t, zone)
	return t.UTC().Add(offset)
}

// firstShowing returns the first moment at which a zone's clocks show wall or later.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for t := wall.Add(-day); ; { // no zone is a day ahead of UTC
		offset, end := period(t, zone)
		switch at := wall.Add(-offset); {
		case at.Before(t):
			return t.UTC()
		case end.IsZero() || at.Before(end):
			return at
		}
		t = end
	}
}
