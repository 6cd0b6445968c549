package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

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

func (r *Reporter) progressLine() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	done := 0
	for _, n := range r.counts {
		done += n
	}
	parts := []string{fmt.Sprintf("%d/%d done", done, len(r.hosts))}
	if r.waves > 1 {
		parts = slices.Insert(parts, 0, fmt.Sprintf("wave %d/%d", r.wave, r.waves))
	}
	if bad := done - r.counts[sshrun.OK]; bad > 0 {
		parts = append(parts, fmt.Sprintf("%d not ok", bad))
	}
	if copied := r.copied.Load(); copied > 0 {
		parts = append(parts, humanize.IBytes(uint64(copied)))
	}
	parts = append(parts, time.Since(r.began).Truncate(time.Second).String())
	atStage := map[string]int{}
	for _, stage := range r.stages {
		atStage[stage]++
	}
	for _, stage := range []string{"login", "before", "work", "reboot", "health", "after"} {
		if n := atStage[stage]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d at %s", n, stage))
		}
	}
	// The last few hosts are the ones that the user is waiting for.
	if n := len(r.running); n == 0 || n > 5 {
		return strings.Join(parts, ", ")
	}
	var names []string
	for index := range r.running {
		names = append(names, r.hosts[index].Name)
	}
	return strings.Join(append(parts, "waiting for "+escape.Line(target.Fold(names))), ", ")
}
