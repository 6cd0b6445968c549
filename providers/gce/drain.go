package gce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/watch"
)

// The kinds of group. The members of a backend service are those of all its instance groups.
const (
	unmanagedKind = "instance group"
	managedKind   = "managed instance group"
	backendKind   = "backend service"
)

const (
	// stepLimit bounds a scan, a read or a change, with all its retries.
	stepLimit = 5 * time.Minute
	// healthLimit is how long a backend service has to call an instance healthy.
	healthLimit = 15 * time.Minute
)

// details are the Details of a membership. They are a stored format.
type details struct {
	// Backends are the groups that a backend service sends traffic to.
	Backends []resourcePath `json:"backends,omitempty"`
	// DrainSeconds is the longest draining timeout among an instance group's backend services.
	DrainSeconds int32 `json:"drain_seconds,omitempty"`
}

func detailsOf(m providers.Membership) (d details, _ error) {
	if err := json.Unmarshal(m.Details, &d); err != nil {
		return d, errors.New("its record is damaged")
	}
	return d, nil
}

// A resourcePath is a resource's URL from "projects/" on, as in projects/P/zones/Z/instanceGroups/NAME.
// The API spells the part before that in several ways.
type resourcePath string

func pathOf(url string) resourcePath {
	_, rest, _ := strings.Cut(url, "projects/")
	return resourcePath("projects/" + rest)
}

func (p resourcePath) name() string { return lastSegment(string(p)) }

// segmentAfter returns the segment that follows one such as "zones", or "".
func (p resourcePath) segmentAfter(collection string) string {
	_, rest, _ := strings.Cut("/"+string(p), "/"+collection+"/")
	segment, _, _ := strings.Cut(rest, "/")
	return segment
}

func (p resourcePath) url() string { return "https://www.googleapis.com/compute/v1/" + string(p) }

// memberHealth holds the health of each member of a group, by the instance's path.
type memberHealth = map[string]providers.Health

// members returns the shared reader of a group's members.
func (p *project) members(m providers.Membership, d details) *watch.Value[memberHealth] {
	read := func(ctx context.Context) (memberHealth, error) {
		members, err := withStepLimit(ctx, func(ctx context.Context) (memberHealth, error) {
			if m.Group.Kind == backendKind {
				return p.readHealth(ctx, resourcePath(m.Group.ID), d.Backends)
			}
			return p.readMembers(ctx, resourcePath(m.Group.ID))
		})
		switch {
		case errors.Is(err, errNotFound):
			err = &providers.Error{Message: "the group no longer exists", Kind: providers.ErrGone}
		case errors.Is(err, errNetwork), errors.Is(err, errServer):
			err = &providers.Error{Message: err.Error(), Kind: providers.ErrTransient}
		}
		return members, err
	}
	key := fmt.Sprint(m.Group.ID, d.Backends)
	return p.watched.Get(key, func() *watch.Value[memberHealth] { return watch.New(read) })
}

func withStepLimit[T any](ctx context.Context, step func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	result, err := step(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		message := fmt.Sprint("no complete answer within ", stepLimit)
		err = &providers.Error{Message: message, Hint: "check the network", Kind: errNetwork}
	}
	return result, err
}

// Inspect implements providers.Drainer.
func (p *project) Inspect(ctx context.Context, leaving []providers.Membership) (state providers.GroupState, _ error) {
	m := leaving[0]
	if m.Group.Kind == managedKind {
		reason := fmt.Sprintf("it is in %s, and no API takes a member out of one and back; "+
			"use --before with a hook that makes the host fail its load balancer's health check", m.Group)
		state.Members = memberHealth{m.Member: providers.Unchecked}
		state.Obstacles = []providers.Obstacle{{Reason: reason}}
		return state, nil
	}
	d, err := detailsOf(m)
	if err == nil {
		state.Members, err = p.members(m, d).Recent(ctx)
	}
	return state, err
}

// Remove implements providers.Drainer. A group does not show whether an instance is still draining. So Remove waits
// for the whole timeout, even if the instance was taken out by an earlier call.
func (p *project) Remove(ctx context.Context, m providers.Membership) error {
	d, err := detailsOf(m)
	if err != nil || m.Through != "" {
		return err
	}
	if err := p.setMember(ctx, m, d, false); err != nil {
		return err
	}
	if err := p.sleep(ctx, time.Duration(d.DrainSeconds)*time.Second); err != nil {
		return err
	}
	// A request of a killed roster may have put it back meanwhile.
	members, err := p.members(m, d).Fresh(ctx)
	if _, isMember := members[m.Member]; isMember {
		return errors.New("it is in the group again, so something else has added it")
	}
	return err
}

// Restore implements providers.Drainer.
func (p *project) Restore(ctx context.Context, m providers.Membership) error {
	d, err := detailsOf(m)
	switch {
	case err != nil:
		return err
	case m.Through == "":
		return p.addBack(ctx, m, d)
	case m.Health != providers.Healthy:
		return nil
	}
	isHealthy, err := p.members(m, d).Await(ctx, healthLimit, func(members memberHealth) (bool, error) {
		health := members[m.Member]
		if !health.IsSettled() {
			return false, fmt.Errorf("it is in the state %q, which roster did not expect; look at the backend service", health)
		}
		return health == providers.Healthy, nil
	})
	if err == nil && !isHealthy {
		return fmt.Errorf("it is still not healthy after %s", healthLimit)
	}
	return err
}

func (p *project) addBack(ctx context.Context, m providers.Membership, d details) error {
	members, err := p.members(m, d).Fresh(ctx)
	if _, isMember := members[m.Member]; isMember {
		err = p.sleep(ctx, 0) // the operation of a killed roster may be about to remove it
	}
	if err != nil {
		return err
	}
	return p.setMember(ctx, m, d, true)
}

// sleep waits for some time, and for the margin that allows for Google's own delays.
func (p *project) sleep(ctx context.Context, d time.Duration) error {
	margin, _ := p.session.settings.drainMargin() // check has already reported any error
	retry.Sleep(ctx, d+margin)
	return ctx.Err()
}
