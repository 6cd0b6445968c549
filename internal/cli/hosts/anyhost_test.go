package hosts

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestSplitUser(t *testing.T) {
	for word, want := range map[string][2]string{
		"web-1":                 {"", "web-1"},
		"deploy@web-1":          {"deploy", "web-1"},
		"ann@example.com@web-1": {"ann@example.com", "web-1"},
		`CORP\ann@web-1`:        {`CORP\ann`, "web-1"},
		"e@web":                 {"e", "web"},
		"E@web":                 {"", "E@web"},
		"@failed":               {"", "@failed"},
		"tag.Owner=a@b":         {"", "tag.Owner=a@b"},
		"web-* and @front":      {"", "web-* and @front"},
		"(E@web)":               {"", "(E@web)"},
		"deploy@@front":         {"deploy", "@front"},
		"deploy@E@web":          {"deploy", "E@web"},
		"deploy@tag.Owner=a@b":  {"deploy", "tag.Owner=a@b"},
	} {
		if user, name := splitUser(word); [2]string{user, name} != want {
			t.Errorf("%s: got %q and %q, want %q", word, user, name, want)
		}
	}
}

func TestWorkIsDoneOnOneHostOnly(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for i := range 5 {
		w.StartWith(fmt.Sprint("a-down-", i), sandbox.Refuse)
	}
	w.StartWith("b-hung", sandbox.StallBanner)
	w.Start("c-1")
	w.Start("c-2")
	last := w.Start("c-3")
	f := w.Open(func(o *fleet.Options) { o.ConnectTimeout = time.Hour })
	var runs atomic.Int64
	work := func(ctx context.Context, s *fleet.Session) error {
		runs.Add(1)
		return fleet.Command("exit 7")(ctx, s)
	}
	// A failure of the work is no reason to try another host, and the hung host is not waited for.
	results, err := onFirstToAnswer(t.Context(), f, w.Select(f, "*"), work)
	w.Check(err)
	if len(results) != 1 || results[0].Exit != 7 || runs.Load() != 1 || last.Dials.Load() > 0 {
		t.Errorf("got %s after %d runs, and %d dials of the last host",
			fleettest.Statuses(results), runs.Load(), last.Dials.Load())
	}
	results, err = onFirstToAnswer(t.Context(), f, w.Select(f, "a-*"), work)
	w.Check(err)
	if got := fleettest.Statuses(results); strings.Count(got, "=unreachable") != 5 {
		t.Errorf("got %s", got)
	}
}
