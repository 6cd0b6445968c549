package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// This file keeps a rollout from rebooting an instance that its scaling group would replace for being down.

// replacedOnReboot returns the names of those hosts, by the reason. It warns of a group that it may not read.
func (f *Fleet) replacedOnReboot(ctx context.Context, hosts []*roster.Host) (map[string][]string, error) {
	bySource := map[roster.Source][]*roster.Host{}
	for _, h := range hosts {
		if !h.Absent && h.Instance != nil && h.Instance.ScalingGroup != "" {
			bySource[h.Source] = append(bySource[h.Source], h)
		}
	}
	byReason := map[string][]string{}
	for source, hosts := range bySource {
		account, _ := f.clouds.Account(source) // a source that is not open has no provider to ask
		adviser, ok := account.Provider.(providers.RebootAdviser)
		if !ok {
			continue
		}
		instances := make([]providers.Instance, len(hosts))
		for i, h := range hosts {
			instances[i] = *h.Instance
		}
		reasons, err := adviser.ReplacedOnReboot(ctx, instances)
		if errors.Is(err, providers.ErrDenied) {
			if _, warned := f.unreadableGroups.LoadOrStore(source, true); !warned {
				f.alert(fmt.Sprintf("%s: roster cannot tell whether a reboot gets an instance replaced: %v", source, err))
			}
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("asking whether a reboot would get %s replaced: %w", target.Brief(roster.Names(hosts)), err)
		}
		for _, h := range hosts {
			if reason := reasons[h.Instance.ID]; reason != "" {
				byReason[reason] = append(byReason[reason], h.Name)
			}
		}
	}
	return byReason, nil
}

// checkReboots refuses a rollout that could get hosts replaced, unless a drain or a hook may yet prevent that.
func (f *Fleet) checkReboots(ctx context.Context, hosts []*roster.Host, r Rollout) error {
	if r.Reboot == nil || r.drains() {
		return nil
	}
	byReason, err := f.replacedOnReboot(ctx, hosts)
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		err = errors.Join(err, fmt.Errorf("a reboot could get %s replaced: %s", target.Brief(byReason[reason]), reason))
	}
	return err
}

// checkReboot returns an error if a reboot could get one host replaced now.
func (f *Fleet) checkReboot(ctx context.Context, h *roster.Host) error {
	byReason, err := f.replacedOnReboot(ctx, []*roster.Host{h})
	for reason := range byReason {
		return fmt.Errorf("%w: %s", cause.ErrWouldBeReplaced, reason)
	}
	return err
}
