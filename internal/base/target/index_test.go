package target

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cloudroster/roster/internal/base/glob"
	"pgregory.net/rapid"
)

var (
	randomValue = rapid.StringMatching(`[abA]{0,3}(-i-[12])?`)
	randomGlob  = rapid.StringMatching(`([ab*?]|\[ab\]|\[!a\]|-i-1){1,4}`)
	randomTag   = rapid.Map(rapid.IntRange(0, 40), func(n int) string { return fmt.Sprint("tag.", n) })
)

func randomTarget(t *rapid.T, depth int) string {
	glob := randomGlob.Draw(t, "glob")
	terms := []string{
		glob, glob + ",i-2",
		"E@a", "E@(a|b)b", "E@^ab",
		"@g", "@h",
		"G@os:" + glob, "G@os:x:" + glob, "P@os:a",
		"S@10.0.0.0/8", "S@10.1.2.0/25", "S@0.0.0.0/0", "S@2001:db8::/32",
		"role=" + glob, "role!=" + glob, "role={a,b*}",
		randomTag.Draw(t, "tag") + "=" + glob,
		randomTag.Draw(t, "tag") + "=* or " + randomTag.Draw(t, "tag") + "=a",
	}
	operator := rapid.SampledFrom([]string{"", "", "and", "or", "not"}).Draw(t, "operator")
	if depth == 0 || operator == "" {
		return rapid.SampledFrom(terms).Draw(t, "term")
	}
	return "( " + randomTarget(t, depth-1) + " " + operator + " " + randomTarget(t, depth-1) + " )"
}

func randomSubject(t *rapid.T) fakeSubject {
	values := rapid.SliceOfN(randomValue, 0, 2)
	name := randomValue.Draw(t, "name")
	addresses := rapid.SampledFrom([]string{"", "10.1.2.3", "10.1.2.200", "192.0.2.1", "2001:db8::1"})
	s := fakeSubject{
		"name":   {name},
		"shown":  {name + rapid.SampledFrom([]string{"", "-i-1"}).Draw(t, "duplicate")},
		"id":     {rapid.SampledFrom([]string{"", "i-1", "i-2"}).Draw(t, "id")},
		"role":   values.Draw(t, "role"),
		"os":     values.Draw(t, "os"),
		"os/x":   values.Draw(t, "x"),
		"groups": rapid.SliceOfN(rapid.SampledFrom([]string{"g", "h"}), 0, 2).Draw(t, "groups"),
		"ip":     {addresses.Draw(t, "ip")},
	}
	s[randomTag.Draw(t, "tag")] = values.Draw(t, "value")
	return s
}

func TestIndexEqualsTryingEachTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := make([]string, rapid.SampledFrom([]int{0, 1, 5, 400}).Draw(t, "count"))
		targets := make([]*Target, len(texts))
		for i := range texts {
			texts[i] = randomTarget(t, 2)
			targets[i] = mustParse(t, texts[i])
		}
		index := NewIndex(targets)
		for range 20 {
			s := randomSubject(t)
			got := index.Matching(s)
			for i, target := range targets {
				if target.Match(s) != slices.Contains(got, i) || !slices.IsSorted(got) {
					t.Fatalf("%s on %v: the index gives %v, and it is number %d", texts[i], s, got, i)
				}
			}
		}
	})
}

func TestGlobIndexEqualsTryingEachGlob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var globs []glob.Glob
		var want []int
		value := rapid.OneOf(randomValue, randomGlob).Draw(t, "value")
		for i, text := range rapid.SliceOfN(randomGlob, 0, 30).Draw(t, "globs") {
			g, _ := glob.New(text)
			globs = append(globs, g)
			if g.Match(value) {
				want = append(want, i)
			}
		}
		if got := NewGlobIndex(globs).Matching(value); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// A countingSubject counts the calls to Fact. There is at least one call for each target that is tried.
type countingSubject struct {
	fakeSubject
	calls *int
}

func (c countingSubject) Fact(name string) []string {
	*c.calls++
	return c.fakeSubject.Fact(name)
}

func TestIndexTriesFewOfManyTargets(t *testing.T) {
	s := fakeSubject{"name": {"prod-app77-1"}, "tag.env": {"prod"}, "tag.team": {"t77"}, "tag.k77": {"yes"}}
	for _, form := range []string{
		"tag.team=t%d",
		"prod-app%d-*",
		"*-app%d-?",
		"prod-*%d-1",
		"E@prod-app%d-",
		"tag.env=prod and tag.team=t%d",
		"tag.k%d=*",
		"tag.team=t%d not db",
	} {
		var targets []*Target
		for i := 10; i < 2000; i++ {
			targets = append(targets, mustParse(t, fmt.Sprintf(form, i)))
		}
		calls := 0
		got := NewIndex(targets).Matching(countingSubject{s, &calls})
		if !slices.Equal(got, []int{67}) || calls > 10 {
			t.Errorf("%s: got %v after %d calls to Fact", form, got, calls)
		}
	}
}

func mustParse(t interface{ Fatal(...any) }, s string) *Target {
	target, err := Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return target
}
