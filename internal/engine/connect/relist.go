package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// staleAfter is how old a listing may be when a host with no pin is dialled.
const staleAfter = time.Minute

// relistings hold the clouds' later answers about instances that have no pin. A cloud gives
// a terminated instance's address to another, and without a pin the login would not notice.
type relistings struct {
	mu sync.Mutex
	// wave holds the hosts that are about to be dialled. One request asks for all of them that are in one source.
	wave []*roster.Host
	// notBefore is when the current wave began, unless it is the first. No answer from before then is used.
	notBefore time.Time
	latest    map[roster.Source]*relisting
}

// A relisting is one request to one source.
type relisting struct {
	asked  time.Time
	wanted map[string]*providers.Instance // by id
	answer lazy.Value[relisted]
}

// relisted holds a failure too, so that the hosts of a wave do not each wait for a cloud that is down.
type relisted struct {
	instances []providers.Instance
	err       error
}

// BeginWave names the hosts that are dialled next. After the first wave, those with no pin are listed again.
func (c *Connector) BeginWave(hosts []*roster.Host, isFirst bool) {
	r := &c.relistings
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wave = hosts
	if !isFirst {
		r.notBefore = time.Now()
	}
}

// requestFor returns the request that says where h is now, or nil if its own listing is recent enough.
func (r *relistings) requestFor(h *roster.Host) *relisting {
	r.mu.Lock()
	defer r.mu.Unlock()
	isFresh := func(asked time.Time) bool { return !asked.Before(r.notBefore) && time.Since(asked) < staleAfter }
	if isFresh(h.Listed) {
		return nil
	}
	if latest := r.latest[h.Source]; latest != nil && isFresh(latest.asked) && latest.wanted[h.Instance.ID] != nil {
		return latest
	}
	request := &relisting{asked: time.Now(), wanted: map[string]*providers.Instance{h.Instance.ID: h.Instance}}
	for _, other := range r.wave {
		if other.Instance != nil && other.Source == h.Source {
			request.wanted[other.Instance.ID] = other.Instance
		}
	}
	if r.latest == nil {
		r.latest = map[roster.Source]*relisting{}
	}
	r.latest[h.Source] = request
	return request
}

// checkAddress returns an error if the instance h has gone, or has lost its address, since it was listed.
func (c *Connector) checkAddress(ctx context.Context, h *roster.Host) error {
	request := c.relistings.requestFor(h)
	if request == nil {
		return nil
	}
	answer, err := request.answer.Get(ctx, func() (relisted, error) {
		instances, err := c.Relist(ctx, h.Source, slices.Collect(maps.Values(request.wanted)))
		return relisted{instances, err}, ctx.Err()
	})
	instances := answer.instances
	if err := cmp.Or(err, answer.err); err != nil {
		return fmt.Errorf("it has no pinned host key, and the cloud could not confirm its address: %w", err)
	}
	i := slices.IndexFunc(instances, func(in providers.Instance) bool { return in.ID == h.Instance.ID })
	switch {
	case i < 0:
		return errors.New("it has been terminated since it was listed")
	case instances[i].State != providers.StateRunning:
		return fmt.Errorf("it is %s now", escape.Line(instances[i].State))
	case hasAddress(h.Instance, h.Address) && !hasAddress(&instances[i], h.Address):
		return fmt.Errorf("it no longer has the address %s", h.Address)
	}
	return nil
}

func hasAddress(in *providers.Instance, address string) bool {
	return slices.Contains([]string{in.PublicIP, in.PrivateIP, in.IPv6, in.PublicDNS, in.PrivateDNS}, address)
}
