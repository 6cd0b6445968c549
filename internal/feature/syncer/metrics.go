package syncer

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/roster"
)

var lastSuccessLine = regexp.MustCompile(`(?m)^roster_sync_last_success_timestamp_seconds\{.*\} (\d+)$`)

// writeMetrics writes Prometheus text, for node_exporter's textfile collector.
func (r *run) writeMetrics(success bool) error {
	lastSuccess := r.now.Unix()
	if !success {
		lastSuccess = 0
		previous, _ := os.ReadFile(r.opts.MetricsFile)
		if m := lastSuccessLine.FindSubmatch(previous); m != nil {
			lastSuccess, _ = strconv.ParseInt(string(m[1]), 10, 64)
		}
	}
	var b bytes.Buffer
	file := labelPair("file", r.opts.File)
	writeHeader := func(name, help string) {
		fmt.Fprintf(&b, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n", name, help)
	}
	fileGauge := func(name, help string, value int64) {
		writeHeader(name, help)
		fmt.Fprintf(&b, "%s{%s} %d\n", name, file, value)
	}
	fileGauge("roster_sync_success", "Whether the last sync fully succeeded.", oneIf(success))
	fileGauge("roster_sync_last_success_timestamp_seconds", "When a sync last fully succeeded, or 0.", lastSuccess)
	fileGauge("roster_sync_hosts", "Hosts in the file.", int64(r.hostCount))

	hosts := r.hostsBySource()
	sourceGauge := func(name, help string, value func(roster.Source) int64) {
		writeHeader(name, help)
		for _, s := range slices.SortedFunc(maps.Keys(hosts), roster.Source.Compare) {
			labels := []string{
				file,
				labelPair("provider", s.Provider),
				labelPair("account", s.Account),
				labelPair("region", s.Region),
			}
			fmt.Fprintf(&b, "%s{%s} %d\n", name, strings.Join(labels, ","), value(s))
		}
	}
	sourceGauge("roster_sync_source_hosts", "Hosts from a source, live or kept.",
		func(s roster.Source) int64 { return hosts[s] })
	sourceGauge("roster_sync_source_failed", "Whether a source failed in the last sync.",
		func(s roster.Source) int64 { return oneIf(r.found.Failed(s)) })
	sourceGauge("roster_sync_source_last_success_timestamp_seconds", "When a source's hosts were last recorded, or 0.",
		func(s roster.Source) int64 { return max(r.sources.since(s).Unix(), 0) })
	return atomicfile.Replace(r.opts.MetricsFile, b.Bytes(), 0o644)
}

// hostsBySource counts the roster's hosts from each source. It includes the sources that have none.
func (r *run) hostsBySource() map[roster.Source]int64 {
	hosts := map[roster.Source]int64{}
	if r.found == nil {
		return hosts
	}
	for _, listing := range r.found.Listings {
		hosts[listing.Source] = 0
	}
	for _, failure := range r.found.Failures {
		hosts[failure.Source] = 0
	}
	for _, h := range r.found.Hosts {
		inRoster := h.Problem == "" || h.Cause == roster.NoJumpHost
		if inRoster && h.Source.Account != "" {
			hosts[h.Source]++
		}
	}
	return hosts
}

func labelPair(name, value string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
