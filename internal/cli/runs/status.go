package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func newStatus(f *factory.Factory) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show unfinished rollouts, and hosts that are out of service",
		Long: `Show the rollouts that are running or unfinished, and each host that is locked
or out of service. This lists no instances. Locks are shared by all configs
that use one state, so some hosts may be another config's.`,
		Example: `  roster status
  roster status --json`,
		Args: factory.Args(0, 0, false),
		RunE: func(cmd *cobra.Command, _ []string) error { return runStatus(cmd.Context(), f, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func runStatus(ctx context.Context, f *factory.Factory, asJSON bool) error {
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return err
	}
	status, err := w.Fleet.Status()
	if err != nil {
		return err
	}
	if asJSON {
		return printStatusJSON(f.Console.Stdout, status)
	}
	if err := printStatus(f.Console.Stdout, status); err != nil {
		return err
	}
	suggestCommands(f, w.Fleet, status)
	return nil
}

func printStatusJSON(w io.Writer, status *fleet.Status) error {
	runs := []jsonRun{} // not nil, so that none is []
	for _, run := range status.Runs {
		runs = append(runs, newJSONRun(run))
	}
	return escape.WriteJSON(w, struct {
		Version int                `json:"version"`
		Runs    []jsonRun          `json:"runs"`
		Hosts   []fleet.HostStatus `json:"hosts"`
	}{Version: 1, Runs: runs, Hosts: append([]fleet.HostStatus{}, status.Hosts...)})
}

func printStatus(out io.Writer, status *fleet.Status) error {
	if len(status.Runs)+len(status.Hosts) == 0 {
		fmt.Fprintln(out, "No rollout is running or unfinished, and no host is out of service.")
		return nil
	}
	if len(status.Runs) > 0 {
		if err := printTable(out, status.Runs); err != nil {
			return err
		}
	}
	if len(status.Hosts) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	return printHostStatuses(out, status.Hosts)
}

func printHostStatuses(out io.Writer, hosts []fleet.HostStatus) error {
	rows := table.New(out, "HOST", "STATE", "STAGE", "RUN", "USER", "SINCE")
	for _, h := range hosts {
		state := strings.Join(append([]string{h.State}, h.Reasons...), ", ")
		stage := cmp.Or(string(h.Stage), "-")
		rows.Row(h.Name, state, stage, cmp.Or(h.Run, h.Job), h.User, h.Since.Local().Format(time.DateTime))
	}
	if err := rows.Flush(); err != nil {
		return err
	}
	separator := "\n"
	for _, h := range hosts {
		if h.State != fleet.StateOutOfService {
			continue // its run is dealing with it
		}
		for _, step := range h.Undo {
			fmt.Fprintf(out, "%s%s\n", separator, escape.Line(h.Name+": roster has yet to "+step))
			separator = ""
		}
	}
	return nil
}

// suggestCommands says how to finish the newest unfinished run, and how to put each host back in service.
func suggestCommands(f *factory.Factory, opened *fleet.Fleet, status *fleet.Status) {
	for _, run := range status.Runs {
		if run.Silence > 0 {
			f.Console.Log.Info("run " + run.ID + " may have died; it can be resumed after two minutes of silence")
		}
	}
	if id := status.ToResume; id != "" {
		f.Console.Log.Info(fmt.Sprintf("to see where run %s stopped, run: %s", id, f.Command("", "show", id)))
		suggestResume(f, opened, id)
	}
	toRelease := map[string][]string{} // by config
	for _, h := range status.Hosts {
		if h.State == fleet.StateOutOfService {
			toRelease[h.Config] = append(toRelease[h.Config], h.Name)
		}
	}
	for _, config := range slices.Sorted(maps.Keys(toRelease)) {
		names := toRelease[config]
		command := f.Command(config, "release", target.Fold(names))
		if isName := config != "" && !filepath.IsAbs(config); isName {
			command = f.Command("PATH", "release", target.Fold(names)) + ", with the path of the config named " + config
		}
		f.Console.Log.Info("to put " + target.Brief(names) + " back, run: " + command)
	}
}

// suggestResume says how to finish a run, with the flags that its hosts need.
func suggestResume(f *factory.Factory, opened *fleet.Fleet, id string) {
	run, err := opened.Recorded(id)
	var s *spec.Spec
	if err == nil {
		s, err = run.Spec()
	}
	if err != nil {
		f.Console.Log.Warn(fmt.Sprintf("run %s: %v", id, err))
		return
	}
	resume := f.ResumeCommand(id, s)
	if slices.ContainsFunc(run.Results, report.NeedsRetryFailed) {
		resume += " --retry-failed"
	}
	abandon := f.Command("", "stop", id, "--abandon")
	f.Console.Log.Info(fmt.Sprintf("to continue run %s, run: %s; to close it, run: %s", id, resume, abandon))
	var lost []string
	for _, result := range run.Results {
		if result.Status == sshrun.Lost && !result.Resumable {
			lost = append(lost, result.Host.Name)
		}
	}
	if len(lost) > 0 {
		f.Console.Log.Info("the resume skips " + target.Brief(lost) + ", where the work may have been done; " +
			"to repeat it there, add --retry-lost")
	}
}
