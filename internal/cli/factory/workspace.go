package factory

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/patch"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A Workspace is an open fleet, with the options and the target that a command was given.
type Workspace struct {
	Fleet   *fleet.Fleet
	Options options.Values
	Access  spec.Access
	// Target is "*" unless TargetGiven.
	Target      string
	TargetGiven bool

	factory *Factory
	// prompt is nil if there is no terminal, or if the command is unattended.
	prompt func(ctx context.Context, question string) (string, error)
	// password is the answer to --ask-pass.
	password roster.Secret
}

func (w *Workspace) open(ctx context.Context, keepConnections bool) error {
	f := w.factory
	loaded, err := f.loadConfig(w.Access.Maps)
	if err != nil {
		return err
	}
	c := *loaded
	if w.Options, err = options.Resolve(w.Access.Options, c.Options); err != nil {
		return err
	}
	if c.Overrides, err = overrides(w.Access, w.Options.ConnectTimeout); err != nil {
		return err
	}
	state := store.Open(w.Options.StateDir, c.Name)
	if f.demo != nil { // even with --state-dir, because the demo's hosts have new keys each time
		state.PinsFile = filepath.Join(f.demo.Home, "known_hosts")
		w.Options.State = ""
	}
	var prompt func(question string) (string, error)
	if w.prompt != nil {
		prompt = func(question string) (string, error) { return w.prompt(ctx, question) }
	}
	w.Fleet, err = fleet.New(&c, w.Options, state, fleet.Options{
		Drivers:         f.Drivers,
		Providers:       w.Access.Providers,
		AllowPartial:    w.Access.AllowPartial,
		KeepAlive:       w.Access.KeepAlive.Value(),
		KeepConnections: keepConnections,
		Prompt:          prompt,
		Log:             f.Console.Log,
	})
	if err != nil {
		return err
	}
	w.Fleet.Register(spec.KindApply, tasks.Prepare)
	w.Fleet.Register(spec.KindPatch, patch.Prepare)
	return nil
}

// ScheduleOptions returns what a scheduler needs.
func (w *Workspace) ScheduleOptions() schedule.Options {
	return schedule.Options{
		Fleet:         w.Fleet,
		SomeProviders: len(w.Access.Providers) > 0,
		Now:           w.factory.Now,
		Log:           w.factory.Console.Log,
		Command:       func(args ...string) string { return w.factory.Command("", args...) },
	}
}

// RosterWriter returns a writer of this fleet's rosters.
func (w *Workspace) RosterWriter(style render.Style) render.Writer {
	return render.Writer{
		Style:   style,
		Config:  w.Fleet.Config(),
		Drivers: w.factory.Drivers,
		Store:   w.Fleet.Store(),
		Log:     w.factory.Console.Log,
	}
}

// SomeHosts returns the target's hosts, reachable or not, for a command that only looks at them. There is at least one.
func (w *Workspace) SomeHosts(ctx context.Context, q fleet.Query) ([]*roster.Host, error) {
	q.Target = w.Target
	found, err := w.Fleet.List(ctx, q)
	if err != nil {
		return nil, err
	}
	if len(found.Hosts) == 0 {
		return nil, found.NoMatch()
	}
	return found.Hosts, nil
}

// BeforeLogin prints the demo's warning, and asks for the SSH password if --ask-pass was given.
// Call it once the hosts are chosen, before any is dialled.
func (w *Workspace) BeforeLogin(ctx context.Context, hosts []*roster.Host) error {
	if w.factory.Flags.Demo { // logged as an error, so that -q does not hide it
		w.factory.Console.Log.Error("demo: commands really run on this machine, as you; " +
			"homes are temporary, but absolute paths are real")
	}
	if w.Access.AskPassword && w.password == "" {
		answer, err := w.Ask(ctx, "--ask-pass", "SSH password")
		if err != nil {
			return err
		}
		w.password = roster.Secret(answer)
	}
	w.GivePassword(hosts)
	w.factory.Process.loginsStarted.Store(true)
	return nil
}

// GivePassword gives the hosts and their jump hosts any password that BeforeLogin asked for.
func (w *Workspace) GivePassword(hosts []*roster.Host) {
	if w.password != "" {
		for _, h := range roster.WithJumps(hosts) {
			h.Password = w.password
		}
	}
}

// Ask asks for the secret that a flag calls for. In a shell, ctx is that of one line, so that Ctrl-C ends the prompt.
func (w *Workspace) Ask(ctx context.Context, flag, question string) (string, error) {
	if w.prompt == nil {
		return "", errors.New(flag + " needs a terminal to ask on")
	}
	return w.prompt(ctx, question)
}
