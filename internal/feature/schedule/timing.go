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

// A nextFunc returns the first time after t at which a schedule fires, in UTC.
type nextFunc func(t time.Time) time.Time

// parseTiming parses a job's schedule, which is either a cron spec or an interval.
func parseTiming(spec, every, timezone string) (nextFunc, error) {
	zone, err := time.LoadLocation(timezone)
	switch {
	case err != nil || timezone == "Local": // "Local" would mean a different zone on each machine
		return nil, fmt.Errorf("timezone: %q is not the name of a zone, as Europe/Berlin is", timezone)
	case (spec == "") == (every == ""):
		return nil, errors.New("a job needs one of cron and every, and only one")
	case every != "":
		return parseEvery(every, zone)
	}
	return parseCron(spec, zone)
}

func parseEvery(text string, zone *time.Location) (nextFunc, error) {
	every, err := units.Duration(text)
	if err != nil || every < time.Minute {
		return nil, fmt.Errorf("every: %q must be a minute or more, in minutes, hours or days, "+
			"such as 15m, 6h or 7d", text)
	}
	return func(t time.Time) time.Time {
		// Cron starts roster at a slightly different second each time.
		// Without truncation, a tick that is a second earlier than the last one would delay the job by a whole minute.
		t = t.Truncate(time.Minute)
		if every%day == 0 { // count calendar days, some of which have 23 or 25 hours
			return fromWallClock(wallClock(t, zone).Add(every), zone)
		}
		return t.Add(every).UTC()
	}, nil
}

// A zonedCron is a cron schedule in a time zone. It gives the cron library only wall-clock times, expressed in UTC.
// Given real times, the library would skip a job when daylight saving time starts, and run it twice when it ends.
type zonedCron struct {
	schedule *cron.SpecSchedule
	zone     *time.Location
}

// nextAtFixedHours is the nextFunc of a job that runs at certain hours. It fires once for each of the job's times of
// day. If the clocks go forward past that time, it fires at the change. If they repeat it, it fires the first time.
func (c zonedCron) nextAtFixedHours(t time.Time) time.Time {
	for wall := c.nextWall(wallClock(t, c.zone)); !wall.IsZero(); wall = c.nextWall(wall) {
		if at := fromWallClock(wall, c.zone); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// nextInEveryHour is the nextFunc of a job that runs in every hour. It fires whenever the clocks show one of the job's
// times, even in a repeated hour, so that the job keeps its usual interval when the clocks change.
func (c zonedCron) nextInEveryHour(t time.Time) time.Time {
	offset, end := zoneOffset(t, c.zone)
	for {
		wall := c.nextWall(t.UTC().Add(offset))
		if wall.IsZero() {
			return wall
		}
		if at := wall.Add(-offset); end.IsZero() || at.Before(end) {
			return at
		}
		// The clocks change first. Search again with the new offset, from just before the change.
		t = end.Add(-time.Second)
		offset, end = zoneOffset(end, c.zone)
	}
}

// zoneOffset returns how far a zone's clocks are ahead of UTC at t, and when that offset ends.
// The end is zero if the offset never changes.
func zoneOffset(t time.Time, zone *time.Location) (offset time.Duration, end time.Time) {
	_, seconds := t.In(zone).Zone()
	_, end = t.In(zone).ZoneBounds()
	// When Go derives the bounds from a zone's rule, it ends the year after 365 days even in a leap year.
	// On 31 December, the end is then not after t, and callers would loop forever.
	if !end.IsZero() && !end.After(t) {
		end = t.Truncate(day).Add(day)
	}
	return time.Duration(seconds) * time.Second, end
}

// wallClock returns what a zone's clocks show at t, as if that were a time in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	offset, _ := zoneOffset(t, zone)
	return t.UTC().Add(offset)
}

// fromWallClock returns the first moment at which a zone's clocks show wall or later.
func fromWallClock(wall time.Time, zone *time.Location) time.Time {
	t := wall.Add(-day) // early enough, because no zone is a day ahead of UTC
	for {
		offset, end := zoneOffset(t, zone)
		switch at := wall.Add(-offset); {
		case at.Before(t): // the clocks went forward past wall at t
			return t.UTC()
		case end.IsZero() || at.Before(end):
			return at
		}
		t = end
	}
}
