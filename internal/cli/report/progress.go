package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/sshrun"
)

// showProgress redraws one line of the terminal until stop is called.
func (r *Reporter) showProgress() (stop func()) {
	if r.Width == nil {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ticks := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-ticks:
			}
			r.screen.Lock()
			// With wrapping off, wide characters cannot push the line onto a second one.
			fmt.Fprintf(r.Stderr, "\r\x1b[?7l%.*s\x1b[K\x1b[?7h", max(r.Width()-1, 0), r.progressLine())
			r.progress = true
			r.screen.Unlock()
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func (r *Reporter) clearProgress() {
	if r.progress {
		_, _ = io.WriteString(r.Stderr, "\r\x1b[K")
		r.progress = false
	}
}

// activities says what a host is doing at each stage, in the order of the stages.
var activities = []struct{ stage, doing string }{
	{"login", "logging in to"},
	{"before", "draining"},
	{"work", "running on"},
	{"reboot", "rebooting"},
	{"health", "checking"},
	{"after", "restoring"},
}

// progressLine returns a line such as "wave 3/6: draining web-3 (2 of 6 done, 19s)".
func (r *Reporter) progressLine() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := r.totals()
	if doing := r.activity(); doing != "" {
		line = doing + " (" + line + ")"
	}
	if r.waves > 1 {
		line = fmt.Sprintf("wave %d/%d: %s", r.wave, r.waves, line)
	}
	return line
}

func (r *Reporter) totals() string {
	done := 0
	for _, n := range r.counts {
		done += n
	}
	parts := []string{fmt.Sprintf("%d of %d done", done, len(r.hosts))}
	if bad := done - r.counts[sshrun.OK]; bad > 0 {
		parts = append(parts, fmt.Sprintf("%d not ok", bad))
	}
	if copied := r.copied.Load(); copied > 0 {
		parts = append(parts, humanize.IBytes(uint64(copied)))
	}
	parts = append(parts, time.Since(r.began).Truncate(time.Second).String())
	return strings.Join(parts, ", ")
}

// activity says what the running hosts are doing. It names them if they are few, since the user is waiting for those.
func (r *Reporter) activity() string {
	const mostNames = 5
	byStage := map[string][]string{}
	for index := range r.running {
		stage := cmp.Or(r.stages[index], "work")
		byStage[stage] = append(byStage[stage], r.hosts[index].Name)
	}
	var parts []string
	for _, a := range activities {
		switch names := byStage[a.stage]; {
		case len(names) == 0:
		case len(r.running) > mostNames:
			parts = append(parts, a.doing+" "+english.Plural(len(names), "host", ""))
		default:
			parts = append(parts, a.doing+" "+escape.Line(target.Fold(names)))
		}
	}
	return strings.Join(parts, ", ")
}
