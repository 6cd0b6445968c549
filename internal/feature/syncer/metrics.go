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
		previous, _ := os.ReadFile(r.MetricsFile)
		if m := lastSuccessLine.FindSubmatch(previous); m != nil {
			lastSuccess, _ = strconv.ParseInt(string(m[1]), 10, 64)
		}
	}
	var b bytes.Buffer
	file := labelPair("file", r.File)
	family := func(name, help string) { fmt.Fprintf(&b, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n", name, help) }
	overall := func(name, help string, value int64) {
		family(name, help)
		fmt.Fprintf(&b, "%s{%s} %d\n", name, file, value)
	}
	overall("roster_sync_success", "Whether the last sync fully succeeded.", oneIf(success))
	overall("roster_sync_last_success_timestamp_seconds", "When a sync last fully succeeded, or 0.", lastSuccess)
	overall("roster_sync_hosts", "Hosts in the file.", int64(r.hosts))

	hosts := r.hostsBySource()
	perSource := func(name, help string, value func(roster.Source) int64) {
		family(name, help)
		for _, s := range slices.SortedFunc(maps.Keys(hosts), roster.Source.Compare) {
			fmt.Fprintf(&b, "%s{%s,%s,%s,%s} %d\n", name, file,
				labelPair("provider", s.Provider), labelPair("account", s.Account), labelPair("region", s.Region), value(s))
		}
	}
	perSource("roster_sync_source_hosts", "Hosts from a source, live or kept.", func(s roster.Source) int64 { return hosts[s] })
	perSource("roster_sync_source_failed", "Whether a source failed in the last sync.", func(s roster.Source) int64 { return oneIf(r.found.Failed(s)) })
	perSource("roster_sync_source_last_success_timestamp_seconds", "When a source's hosts were last recorded, or 0.",
		func(s roster.Source) int64 { return max(r.record.since(s).Unix(), 0) })
	return atomicfile.Replace(r.MetricsFile, b.Bytes(), 0o644)
}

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
		if inRoster := h.Problem == "" || h.Cause == roster.NoJumpHost; inRoster && h.Source.Account != "" {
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
