package schedule

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A cronField is a field of a crontab line, with the values that it allows.
type cronField struct {
	text   string
	values map[int]bool
}

// randomField makes a list of the forms in crontab(5). names, if any, spell the values from low on.
func randomField(random *rand.Rand, low, high int, names ...string) cronField {
	spell := func(n int) string {
		if n-low < len(names) && random.IntN(2) == 0 {
			return names[n-low]
		}
		return strconv.Itoa(n)
	}
	f := cronField{values: map[int]bool{}}
	var items []string
	for range 1 + random.IntN(2)*random.IntN(3) {
		from := low + random.IntN(high-low+1)
		to := from + random.IntN(high-from+1)
		item := spell(from) + "-" + spell(to)
		form := random.IntN(3)
		switch form {
		case 0:
			item = spell(from)
			to = from
		case 1:
			item = "*"
			from = low
			to = high
		}
		step := 1
		if form != 0 && random.IntN(2) == 0 {
			step = 1 + random.IntN(high)
			item += fmt.Sprint("/", step)
		}
		if strings.HasPrefix(item, "0-sun") { // Sunday to Sunday is ambiguous
			continue
		}
		for n := from; n <= to; n += step {
			f.values[n] = true
		}
		items = append(items, item)
	}
	if items == nil {
		return randomField(random, low, high, names...)
	}
	f.text = strings.Join(items, ",")
	return f
}

// firstFiring applies the rule of crontab(5) to each day and minute after start.
// It returns zero if there is none in 41 years.
func firstFiring(minute, hour, monthDay, month, weekday cronField, start time.Time) time.Time {
	for date := start.Truncate(day); date.Year() <= start.Year()+41; date = date.Add(day) {
		byMonth := monthDay.values[date.Day()]
		byWeek := weekday.values[int(date.Weekday())] || date.Weekday() == time.Sunday && weekday.values[7]
		isDue := byMonth || byWeek
		if monthDay.text[0] == '*' || weekday.text[0] == '*' {
			isDue = byMonth && byWeek
		}
		if !isDue || !month.values[int(date.Month())] {
			continue
		}
		for at := date; at.Day() == date.Day(); at = at.Add(time.Minute) {
			if at.After(start) && hour.values[at.Hour()] && minute.values[at.Minute()] {
				return at
			}
		}
	}
	return time.Time{}
}

func TestCronFollowsCrontab(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 5))
	for range 3000 {
		minute := randomField(random, 0, 59)
		hour := randomField(random, 0, 23)
		monthDay := randomField(random, 1, 31)
		month := randomField(random, 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")...)
		weekday := randomField(random, 0, 7, strings.Fields("sun mon tue wed thu fri sat")...)
		spec := strings.Join([]string{minute.text, hour.text, monthDay.text, month.text, weekday.text}, " ")
		at := time.Date(2030, 1, 1, 0, random.IntN(2_000_000), 0, 0, time.UTC)
		next, err := parseCron(spec, time.UTC)
		for range 3 {
			want := firstFiring(minute, hour, monthDay, month, weekday, at)
			if (err != nil) != want.IsZero() {
				t.Fatalf("%q: got %v, and its next firing is %s", spec, err, want)
			}
			if err != nil {
				break
			}
			if got := next(at); !got.Equal(want) {
				t.Fatalf("%q after %s: got %s, want %s", spec, at, got, want)
			}
			at = want
		}
	}
}

func TestCronDays(t *testing.T) {
	for spec, want := range map[string]string{
		"0 3 1-7 * */7":   "2030-01-06 2030-02-03 2030-03-03",
		"0 3 * * 1-7/2":   "2030-01-02 2030-01-04 2030-01-06",
		"0 3 * * fri-7":   "2030-01-04 2030-01-05 2030-01-06",
		"0 3 * * FRI-SUN": "2030-01-04 2030-01-05 2030-01-06",
		"0 3 2 * sun":     "2030-01-02 2030-01-06 2030-01-13",
		"0 3 29 2 */7":    "2032-02-29 2060-02-29 2088-02-29",
	} {
		next, err := parseCron(spec, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		var dates []string
		at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		for range 3 {
			at = next(at)
			dates = append(dates, at.Format(time.DateOnly))
		}
		if got := strings.Join(dates, " "); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
