package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mitchellh/go-wordwrap"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// StatusOrder is the order in which every count of hosts lists the statuses.
var StatusOrder = slices.Concat(journal.FinalStatuses, []sshrun.Status{journal.Running, journal.Waiting})

// A hostGroup is a set of hosts with the same failure or the same note.
type hostGroup struct {
	// first is the result of the first host with the failure, and nextStep is the advice for it.
	first    sshrun.Result
	nextStep string
	// note is "" for a failure.
	note  string
	hosts []*roster.Host
}

// hostDetails matches fingerprints, addresses and numbers. They are ignored when hosts are grouped by their error.
var hostDetails = regexp.MustCompile(`SHA256:\S+|\S+:\d+\b|\d+`)

// causes groups the hosts by failure, in StatusOrder, and then by note.
func (r *Reporter) causes() []*hostGroup {
	var causes []*hostGroup
	index := map[string]*hostGroup{}
	add := func(key string, h *roster.Host, c hostGroup) {
		if index[key] == nil {
			index[key] = &c
			causes = append(causes, &c)
		}
		index[key].hosts = append(index[key].hosts, h)
	}
	for _, result := range r.results {
		if result.Err != nil {
			message := result.Err.Error()
			if result.Address != "" {
				message = strings.ReplaceAll(message, result.Address, "address")
			}
			next := nextStep(result, r.printed[result.Index])
			if r.IsPlainRun && wasStopped(result.Result) {
				next = ""
			}
			key := label(result.Result) + hostDetails.ReplaceAllString(message, "") + next
			add(key, result.Host, hostGroup{first: result.Result, nextStep: next})
		}
		for _, note := range result.Notes {
			add(note, result.Host, hostGroup{note: note})
		}
	}
	rank := func(c *hostGroup) int {
		if c.note != "" {
			return len(StatusOrder)
		}
		return slices.Index(StatusOrder, c.first.Status)
	}
	slices.SortStableFunc(causes, func(a, b *hostGroup) int { return rank(a) - rank(b) })
	return causes
}

// summary lists the causes and then the counts. The counts come last so that they stay on the screen.
func (r *Reporter) summary() []byte {
	const maxCauses = 20
	causes := r.causes()
	if len(causes) == 0 && r.Quiet {
		return nil
	}
	var b bytes.Buffer
	for _, c := range causes[:min(len(causes), maxCauses)] {
		r.writeCause(&b, c)
	}
	if len(causes) > maxCauses {
		fmt.Fprintf(&b, "\nand %d more causes; --json gives every host's\n", len(causes)-maxCauses)
	}
	if len(causes) > 0 {
		b.WriteByte('\n')
	}
	r.writeCopied(&b)
	r.writeChanged(&b)
	took := cmp.Or(r.Took, time.Since(r.began))
	fmt.Fprintf(&b, "%s in %.1fs", english.Plural(len(r.results), "host", ""), took.Seconds())
	if r.id != "" {
		fmt.Fprintf(&b, " (run %s)", r.id)
	}
	fmt.Fprintf(&b, ": %s\n", r.describeCounts())
	r.writeRetryHints(&b)
	return b.Bytes()
}

// describeCounts returns the number of hosts with each status, such as "3 ok, 1 failed".
func (r *Reporter) describeCounts() string {
	stoppedLabel := r.stoppedLabel()
	var counts []string
	add := func(n int, color, label string) {
		if n > 0 {
			counts = append(counts, paint(r.ColorErr, color, fmt.Sprintf("%d %s", n, label)))
		}
	}
	for _, status := range StatusOrder {
		stopped := 0
		for _, result := range r.results {
			if result.Status == status && stoppedLabel != "" && wasStopped(result.Result) {
				stopped++
			}
		}
		add(r.counts[status]-stopped, statusColor(status), string(status))
		add(stopped, yellow, stoppedLabel)
	}
	return strings.Join(counts, ", ")
}

// writeCopied sums up a run that copies files.
func (r *Reporter) writeCopied(b *bytes.Buffer) {
	var sum transfer.Copied
	copying := false
	for _, result := range r.results {
		if c := result.Copied; c != nil {
			sum.Files += c.Files
			sum.Bytes += c.Bytes
			sum.Removed += c.Removed
			copying = true
		}
	}
	if !copying {
		return
	}
	fmt.Fprintf(b, "Copied %s, %s", english.Plural(int(sum.Files), "file", ""), humanize.IBytes(uint64(sum.Bytes)))
	if sum.Removed > 0 {
		fmt.Fprintf(b, "; deleted %s", humanize.Comma(sum.Removed))
	}
	b.WriteString(".\n")
}

// writeChanged says how many hosts got new packages, and how many rebooted.
func (r *Reporter) writeChanged(b *bytes.Buffer) {
	var patched, rebooted int
	for _, result := range r.results {
		if p := result.Patch; p != nil && !p.Check && len(p.Packages) > 0 {
			patched++
		}
		if result.Rebooted {
			rebooted++
		}
	}
	switch {
	case patched > 0:
		fmt.Fprintf(b, "%s patched, %d rebooted.\n", english.Plural(patched, "host", ""), rebooted)
	case rebooted > 0 || r.MayReboot:
		fmt.Fprintf(b, "%s rebooted.\n", english.Plural(rebooted, "host", ""))
	}
}

// writeRetryHints says how to retry or resume a run that has a journal.
func (r *Reporter) writeRetryHints(b *bytes.Buffer) {
	needsAdvice := func(result fleet.Result) bool {
		endedAsWanted := r.IsPlainRun && wasStopped(result.Result)
		return !endedAsWanted && (result.Status != sshrun.OK || isOutOfService(result))
	}
	anyHost := func(test func(fleet.Result) bool) bool {
		return slices.ContainsFunc(r.results, func(result fleet.Result) bool { return needsAdvice(result) && test(result) })
	}
	// A new run would repeat the work of a host that only needs its later stages.
	if r.Retry && r.id != "" && anyHost(isWorthRetrying) && !anyHost(isOutOfService) {
		b.WriteString("To retry the hosts that are not ok, use the target @failed.\n")
	}
	resume := r.HowToResume()
	stoppedEarly := r.stoppedLabel() != "" && slices.ContainsFunc(r.results, needsAdvice)
	if resume == "" || !anyHost(needsResume) && !stoppedEarly {
		return
	}
	if r.IsAbandoned != nil && r.IsAbandoned(r.id) {
		b.WriteString("The run was abandoned, so it cannot be resumed.\n")
		return
	}
	if anyHost(NeedsRetryFailed) {
		b.WriteString("Add --retry-failed to the command below to run the failed hosts again too.\n")
	}
	b.WriteString(resume)
}

func isOutOfService(r fleet.Result) bool { return r.OutOfService || r.Drained }

// isWorthRetrying is false for a host where the work may have been done or may still run, and for an absent host.
func isWorthRetrying(r fleet.Result) bool {
	isUnknown := r.Status == sshrun.Lost || errors.Is(r.Err, sshrun.ErrStillRunning)
	return r.Status != sshrun.OK && !isUnknown && !r.Host.Absent
}

// needsResume reports whether a host is a reason to suggest "roster resume".
// An unreachable host is not, unless it is drained, because it can be retried with @failed.
func needsResume(r fleet.Result) bool {
	return isOutOfService(r) || (r.Resumable && r.Status != sshrun.Unreachable)
}

// NeedsRetryFailed reports whether "roster resume" would skip a host unless it is given --retry-failed.
func NeedsRetryFailed(r fleet.Result) bool {
	return !r.Resumable && (r.Status == sshrun.Failed || r.Status == sshrun.Timeout)
}

func (r *Reporter) writeCause(b *bytes.Buffer, c *hostGroup) {
	heading := "note"
	lines := []string{c.note}
	if c.note == "" {
		heading = r.describe(c.first, r.ColorErr)
		lines = c.failureLines(r.stoppedLabel() != "")
	}
	const roomForHeading = len("unreachable (host key), 1000 hosts: ")
	names := r.listNames(c.hosts, r.columns()-roomForHeading)
	if len(c.hosts) > 1 && !endsInCount(names, len(c.hosts)) {
		heading += ", " + english.Plural(len(c.hosts), "host", "")
	}
	fmt.Fprintf(b, "\n%s: %s\n", heading, paint(r.ColorErr, bold, names))
	for _, line := range lines {
		line = escape.Line(line)
		if r.Width != nil {
			line = wordwrap.WrapString(line, uint(max(r.Width()-3, 40)))
		}
		b.WriteString("  " + strings.ReplaceAll(line, "\n", "\n  ") + "\n")
	}
}

// failureLines returns the group's error, unless its label already says the same, and the advice.
func (c *hostGroup) failureLines(wasInterrupted bool) (lines []string) {
	message := strings.TrimSuffix(c.first.Err.Error(), "; "+c.nextStep)
	isInHeading := strings.Contains(label(c.first), message) || wasInterrupted && message == sshrun.ErrStopped.Error()
	if !isInHeading {
		if len(c.hosts) > 1 && hostDetails.MatchString(message) {
			message = c.hosts[0].Name + ": " + message // the details are those of this host only
		}
		lines = append(lines, message)
	}
	if c.nextStep != "" {
		lines = append(lines, "Next: "+c.nextStep+".")
	}
	return lines
}

// nextStep is cause.NextStep for a host of a run that may be resumed. printed says whether the host had any output.
func nextStep(r fleet.Result, printed bool) string {
	stoppedPartway := r.Status == sshrun.Lost || errors.Is(r.Err, sshrun.ErrInterrupted)
	if r.Resumable && r.Status != sshrun.Skipped && stoppedPartway {
		return "roster resume continues from there"
	}
	next := cause.NextStep(r.Result)
	if next == cause.ReadOutput && !printed {
		return ""
	}
	return next
}
