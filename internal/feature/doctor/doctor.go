// Package doctor finds out why a config would not work, and says how to mend it. It changes nothing in a cloud.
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

// A Status is how a check came out.
type Status string

// The statuses. Only Failed makes the command fail.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	// Skipped is for what cannot be shown without changing something, or without a target.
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

func (c Check) String() string {
	line := fmt.Sprintf("%-7s  %-10s  %s", c.Status, c.Name, strings.TrimPrefix(c.Subject+": "+c.Detail, ": "))
	if c.Fix != "" {
		line += ". Fix: " + c.Fix
	}
	return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == '\n' }), "; ")
}

// Verdict returns a check that is ok, with detail, or else failed, with err.
// Fix is for an error that brings no advice of its own.
func Verdict(name, subject, detail string, err error, fix string) Check {
	if err == nil {
		return Check{name, subject, OK, detail, ""}
	}
	detail = err.Error()
	if cloud, ok := errors.AsType[*providers.Error](err); ok && cloud.Hint != "" {
		if at := strings.LastIndex(detail, "; "+cloud.Hint); at >= 0 {
			return Check{name, subject, Failed, detail[:at], detail[at+2:]}
		}
	}
	return Check{name, subject, Failed, detail, cmp.Or(cause.NextStep(sshrun.ResultOf(err)), fix)}
}

// A Doctor examines one config.
type Doctor struct {
	Config  *config.Config
	Fleet   *fleet.Fleet
	Drivers []providers.Driver

	// Target narrows the hosts whose needs are checked. With Routes, those are also dialled.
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

	// folderRules are those of the top file and the schedules.
	folderRules []roster.Rule
}

// Run makes the checks. Its error is only ever that of ctx.
func (d *Doctor) Run(ctx context.Context) error {
	configOK := d.checkConfig()
	d.checkFiles()
	if d.Offline {
		return nil
	}
	d.checkState()
	d.checkAgent()
	if !configOK { // the clouds would only repeat the mistake
		return nil
	}
	hosts := d.checkClouds(ctx)
	if d.Selected != nil {
		d.Selected(hosts)
	}
	// Each check passes on only the hosts that the next would not fail for the same reason.
	hosts = d.checkReach(hosts)
	d.checkTunnels(ctx, hosts)
	hosts = d.checkLogins(ctx, hosts)
	if d.Routes {
		d.checkRoutes(ctx, hosts)
	}
	return ctx.Err()
}

// each checks items a few at a time, and reports them in order.
func each[T any](ctx context.Context, d *Doctor, items []T, check func(T) []Check) {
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

// alike groups items by a key, in the order in which each key first comes.
func alike[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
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
