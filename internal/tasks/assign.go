package tasks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// An Assignment is a host's tasks, by environment.
type Assignment struct {
	Host *roster.Host
	// Envs are the keys of Tasks, in the order in which they were assigned.
	Envs  []string
	Tasks map[string][]string
}

// A ClassifierError names the hosts whose classifier failed.
type ClassifierError struct{ error }

// Assignments returns each host's tasks. If the error is a ClassifierError, the other hosts' come with it.
func (l *Library) Assignments(ctx context.Context, hosts []*roster.Host) ([]Assignment, error) {
	all, errs := make([]Assignment, len(hosts)), make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(16)
	for i, h := range hosts {
		group.Go(func() error {
			if refs, err := l.Assigned(ctx, h); err != nil {
				errs[i] = errors.New(escape.Line(h.Name + ": " + err.Error()))
			} else {
				all[i] = newAssignment(h, refs)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(a Assignment) bool { return a.Host == nil })
	if err := errors.Join(errs...); err != nil {
		return all, ClassifierError{err}
	}
	return all, nil
}

func newAssignment(h *roster.Host, refs []Ref) Assignment {
	a := Assignment{Host: h, Tasks: map[string][]string{}}
	for _, ref := range refs {
		if a.Tasks[ref.Env] == nil {
			a.Envs = append(a.Envs, ref.Env)
		}
		a.Tasks[ref.Env] = append(a.Tasks[ref.Env], ref.Name)
	}
	return a
}

// ExtNodes returns the YAML that Salt's ext_nodes expects for the hosts of one
// name. That format holds one environment, so the others are returned as leftOut.
func (l *Library) ExtNodes(ctx context.Context, name string, hosts []*roster.Host) (answer []byte, leftOut []string, err error) {
	all, err := l.Assignments(ctx, hosts)
	if err != nil {
		return nil, nil, err
	}
	fields := map[string]any{"classes": []string{}}
	for _, a := range all {
		if !slices.Equal(a.Envs, all[0].Envs) || !maps.EqualFunc(a.Tasks, all[0].Tasks, slices.Equal) {
			return nil, nil, fmt.Errorf("%s names hosts with different tasks: %s", name, target.Brief(roster.Names(hosts)))
		}
		if len(a.Envs) > 0 {
			fields["environment"], fields["classes"], leftOut = a.Envs[0], a.Tasks[a.Envs[0]], a.Envs[1:]
		}
	}
	answer, err = yamlfile.Marshal(fields)
	return answer, leftOut, err
}
