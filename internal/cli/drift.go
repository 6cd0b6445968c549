package cli

import (
	"context"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"
)

// A drift counts the hosts on which a --check finds something to change.
type drift struct{ hosts atomic.Int64 }

func (d *drift) count(differs bool) {
	if differs {
		d.hosts.Add(1)
	}
}

// find does a job that changes nothing and calls count. It fails if any host would change.
func (d *drift) find(ctx context.Context, r *runner, w *workspace, j job) error {
	r.waves.DropStages()
	err := r.onTarget(ctx, w, j)
	if n := int(d.hosts.Load()); n > 0 {
		r.Log.Error(english.Plural(n, "host", "") + " would change")
		return withStatus(exitFailed, nil)
	}
	return err
}
