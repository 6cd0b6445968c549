package fleet

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cloudroster/roster/internal/journal"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
)

// errNameless keeps a fleet with no name from sharing its record with every other such program.
var errNameless = ofKind(ErrConfig, errors.New("a fleet whose config is a value needs Options.Name to record its runs"))

func notRecorded(err error) error {
	return fmt.Errorf("the run cannot be recorded for @failed: %w; choose a folder with --state-dir", err)
}

// runGroups are the built-in groups that a target names, each with the hosts that the last run left in it.
type runGroups map[string]journal.Hosts

// readRunGroups reads the last run only if the target needs it.
func (f *Fleet) readRunGroups(t *target.Target) (runGroups, error) {
	if !slices.Contains(t.Groups, "failed") && !slices.Contains(t.Groups, "lost") {
		return nil, nil
	}
	if f.options.Name == "" {
		return nil, errNameless
	}
	run, err := journal.Read(journal.LastPath(f.options.StateDir, f.options.Name))
	// If no record counted as an empty one, "not @failed" would be the whole fleet.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ofKind(ErrNoMatch, errors.New("@failed and @lost need an earlier run, put, get or apply with this config, and none is on record"))
	}
	if err != nil {
		return nil, err
	}
	return runGroups{"failed": run.Failed, "lost": run.Lost}, nil
}

func (g runGroups) filters() roster.Filters {
	filters := roster.Filters{}
	for name, hosts := range g {
		filters[name] = func(h *roster.Host) bool { return hosts.Find(h) != "" }
	}
	return filters
}
