package doctor

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/providers"
)

// checkDrain checks that an account's hosts could be taken out of their load balancers, and put back.
// A missing permission is only a warning unless a job has drain, since many fleets never need it.
func (d *Doctor) checkDrain(ctx context.Context, a *account, drainer providers.Drainer) (checks []Check) {
	subject := a.source.String()
	var hosts []*drain.Host
	for _, h := range a.hosts {
		hosts = append(hosts, drain.NewHost(h, drainer))
	}
	var failures []error
	if err := drain.Scan(ctx, hosts); err != nil {
		failures = []error{errors.Unwrap(err)} // without the source, which the subject names
	} else {
		failures = drain.CheckPermissions(ctx, hosts)
	}
	if ctx.Err() != nil {
		const detail = "there was not time to find the load balancers; raise --discovery-timeout"
		return []Check{skipped("drain", subject, detail)}
	}
	for _, err := range failures {
		c := NewCheck("drain", subject, "", err, fixNetwork)
		if !d.hasDrainingJob {
			c.Status = Warning
			c.Fix += ", if you want to use --drain"
		}
		checks = append(checks, c)
	}
	if groups := len(drain.Groups(hosts)); groups > 0 && len(failures) == 0 {
		checks = append(checks, passed("drain", subject, "nothing was denied for "+english.Plural(groups, "group", "")))
	}
	return checks
}
