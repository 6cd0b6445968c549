// Package doctor finds out why a config would not work, and says how to fix it. It changes nothing in a cloud,
// apart from one object that it writes to the state's bucket and deletes again.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A Status is the result of a check.
type Status string

// The statuses. Only Failed makes the command fail.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	// Skipped is for a check that cannot be made without changing something, or without a target.
	Skipped Status = "skipped"
)

// A Check is one finding.
type Check struct {
	Name    string `json:"check"`
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	Detail  string `json:"detail,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// String formats the check as one line of the report.
func (c Check) String() string {
	text := c.Detail
	if c.Subject != "" {
		text = c.Subject + ": " + c.Detail
	}
	line := fmt.Sprintf("%-7s  %-10s  %s", c.Status, c.Name, text)
	if c.Fix != "" {
		line += ". Fix: " + c.Fix
	}
	return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == '\n' }), "; ")
}

func passed(name, subject, detail string) Check {
	return Check{Name: name, Subject: subject, Status: OK, Detail: detail}
}

func skipped(name, subject, detail string) Check {
	return Check{Name: name, Subject: subject, Status: Skipped, Detail: detail}
}

func warning(name, subject, detail, fix string) Check {
	return Check{Name: name, Subject: subject, Status: Warning, Detail: detail, Fix: fix}
}

func failed(name, subject, detail, fix string) Check {
	return Check{Name: name, Subject: subject, Status: Failed, Detail: detail, Fix: fix}
}

// NewCheck returns an ok check with detail if err is nil, and otherwise a failed check that describes err.
// It uses fix only if err comes with no advice of its own.
func NewCheck(name, subject, detail string, err error, fix string) Check {
	if err == nil {
		return passed(name, subject, detail)
	}
	message := err.Error()
	// A provider's error reads "MESSAGE; HINT". Show the hint, and any text that follows it, as the fix.
	if cloud, ok := errors.AsType[*providers.Error](err); ok && cloud.Hint != "" {
		const separator = "; "
		if at := strings.LastIndex(message, separator+cloud.Hint); at >= 0 {
			return failed(name, subject, message[:at], message[at+len(separator):])
		}
	}
	return failed(name, subject, message, cmp.Or(cause.NextStep(sshrun.ResultOf(err)), fix))
}

// Advice that several checks give.
const (
	fixLine    = "correct that line"
	fixNetwork = "check the network and endpoint, and try again"
)

// A Doctor examines one config.
type Doctor struct {
	Config  *config.Config
	Fleet   *fleet.Fleet
	Drivers []providers.Driver

	// Target selects the hosts to check. If Routes is set, the doctor also connects to them.
	Target string
	Routes bool
	// Offline checks only the config and its files.
	Offline bool

	HostKeys hostkey.Policy
	// Timeout bounds each request to a cloud.
	Timeout time.Duration
	// Selected, if set, is given the target's hosts before any login.
	Selected func([]*roster.Host)
	// Report is given each check as it is made.
	Report func(Check)

	// folderRules holds the targets in the top file and the schedules.
	folderRules []roster.Rule
	// hasDrainingJob is set if a job or a schedule has drain.
	hasDrainingJob bool
}

// Run makes the checks. It returns an error only if ctx ends. Problems that it finds go to Report.
func (d *Doctor) Run(ctx context.Context) error {
	configOK := d.checkConfig()
	d.checkFiles()
	if d.Offline {
		return nil
	}
	d.checkState()
	d.checkAgent()
	if !configOK { // listing the clouds would only report the same mistake again
		return nil
	}
	hosts := d.checkClouds(ctx)
	if d.Selected != nil {
		d.Selected(hosts)
	}
	// A host that fails one of these checks is left out of the later ones, which would fail for the same reason.
	hosts = d.checkReachable(hosts)
	d.checkTunnels(ctx, hosts)
	hosts = d.checkLogins(ctx, hosts)
	if d.Routes {
		d.checkRoutes(ctx, hosts)
	}
	return ctx.Err()
}

// checkConcurrently calls check on several items at once, and reports the results in the order of the items.
func checkConcurrently[T any](ctx context.Context, d *Doctor, items []T, check func(T) []Check) {
	results := make([]chan []Check, len(items))
	for i := range results {
		results[i] = make(chan []Check, 1)
	}
	go func() {
		var group errgroup.Group
		group.SetLimit(16)
		for i, item := range items {
			group.Go(func() error {
				results[i] <- check(item)
				return nil
			})
		}
	}()
	for _, result := range results {
		for _, c := range <-result {
			if ctx.Err() == nil {
				d.Report(c)
			}
		}
	}
}

// groupBy groups items by a key. The groups are in the order in which their keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
