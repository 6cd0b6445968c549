package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

func parseCron(spec string, zone *time.Location) (nextFunc, error) {
	if strings.Contains(spec, "TZ=") || strings.HasPrefix(strings.TrimSpace(spec), "@every") {
		return nil, fmt.Errorf("cron: %q is not supported; "+
			"a zone is written as timezone, and an interval as every", spec)
	}
	parsed, err := parseCrontab(spec)
	if err != nil {
		return nil, fmt.Errorf("cron: %q: %w", spec, err)
	}
	c := zonedCron{schedule: parsed, zone: zone}
	if c.nextWall(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("cron: %q never fires", spec)
	}
	const allHours = 1<<24 - 1
	if parsed.Hour&allHours == allHours {
		return c.nextInEveryHour, nil
	}
	return c.nextAtFixedHours, nil
}

// bothDays is the bit in a day field that makes the library require both day fields to match.
const bothDays = 1 << 63

// parseCrontab reads a schedule as crontab(5) does. The library treats the two day fields differently.
func parseCrontab(spec string) (*cron.SpecSchedule, error) {
	fields := strings.Fields(spec)
	if len(fields) != 5 {
		return parseFields(fields...) // such as @daily
	}
	schedule, err := parseFields(fields[0], fields[1], fields[2], fields[3], "*")
	if err != nil {
		return nil, err
	}
	schedule.Dow, err = parseWeekdays(fields[4])
	if err != nil {
		return nil, err
	}
	schedule.Dom &^= bothDays
	// In crontab, a day must match both day fields if either starts with "*". Otherwise it need match only one.
	// So "0 3 1-7 * */7" is the first Sunday, and "0 3 1-7 * 0" is days 1 to 7 and every Sunday.
	if startsWithStar(fields[2]) || startsWithStar(fields[4]) {
		schedule.Dom |= bothDays
	}
	return schedule, nil
}

// startsWithStar also accepts "?", which the library takes for "*".
func startsWithStar(field string) bool { return field[0] == '*' || field[0] == '?' }

func parseFields(fields ...string) (*cron.SpecSchedule, error) {
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	return parsed.(*cron.SpecSchedule), nil
}

var (
	// weekdayNumbers rewrites a weekday field with numbers only. Sunday is 7 at the end of a range, and otherwise 0.
	weekdayNumbers = strings.NewReplacer("sun-sun", "0-0", "-sun", "-7", "*", "0-7", "?", "0-7",
		"sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
	// openStep matches a step with a start and no end, as in "1/2".
	openStep = regexp.MustCompile(`(^|,)([0-6])/`)
)

// parseWeekdays returns a bit for each day, starting with Sunday. crontab also accepts 7 for Sunday, but the library's
// weekday field does not. So the days are parsed as the library's minute field, which allows larger numbers.
func parseWeekdays(field string) (uint64, error) {
	const (
		week   = 1<<7 - 1 // the days 0 to 6
		sunday = 1 << 7   // the day 7
	)
	numbers := openStep.ReplaceAllString(weekdayNumbers.Replace(strings.ToLower(field)), "$1$2-6/")
	parsed, err := parseFields(numbers, "* * * *")
	if err != nil || parsed.Minute&^(sunday|week) != 0 {
		return 0, fmt.Errorf("%q is not a day of the week: write 0 to 7, or sun to sat", field)
	}
	days := parsed.Minute & week
	if parsed.Minute&sunday != 0 {
		days |= 1 << time.Sunday
	}
	return days, nil
}

// nextWall returns the first wall-clock time after wall that matches the schedule, or zero if there is none.
// The library gives up after five years, but the next 29 February that is a Sunday may be forty years away.
func (c zonedCron) nextWall(wall time.Time) time.Time {
	for years := 0; years <= 40; years += 5 {
		if next := c.schedule.Next(wall.AddDate(years, 0, 0)); !next.IsZero() {
			return next
		}
	}
	return time.Time{}
}
