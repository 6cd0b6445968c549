// Package render turns what a fleet found into a roster file, for gen, ls and sync.
package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

// A Style holds the user's choices for the format of a roster.
type Style struct {
	Format  format.Format
	GroupBy []string
	// Pin makes the consumer check host keys against roster's pinned host keys.
	Pin bool
}

// Check reports a mistake in the style.
func (s Style) Check() error {
	if _, err := format.Parse(string(s.Format)); err != nil {
		return err
	}
	for _, fact := range s.GroupBy {
		if !roster.IsFact(fact) {
			suggestion := spelling.Fact(fact, roster.FactNames())
			return fmt.Errorf("--group-by: unknown fact %q; did you mean %q?", fact, suggestion)
		}
	}
	if len(s.GroupBy) > 0 && s.Format != format.Ansible {
		return errors.New("--group-by is for --format ansible")
	}
	if s.Pin && s.Format == format.JSON {
		return errors.New("--pin-host-keys is for the formats that ssh is run from, not json")
	}
	return nil
}

// A Writer writes the rosters of one config.
type Writer struct {
	Style
	Config  *config.Config
	Drivers []providers.Driver
	Store   *store.Store
	// UsualSize, if known, is the approximate size of a roster in bytes. It only sizes a buffer.
	UsualSize int
	Log       *slog.Logger
}

// A Roster is the content of a roster file.
type Roster struct {
	Content []byte
	// Secret is set if it holds a password, or a secret from the environment.
	Secret bool
}

// An Output is where a roster is printed.
type Output interface {
	io.Writer
	// File returns the file that it writes to, or nil.
	File() *os.File
}

// Print writes all of a roster or, on an error, none of it.
// If the roster holds a secret and out is a file, it first removes the file's access for others.
func (w Writer) Print(ctx context.Context, out Output, hosts []*roster.Host) error {
	r, err := w.Render(ctx, hosts)
	if err != nil {
		return err
	}
	if file := out.File(); file != nil && r.Secret {
		if err := removeOthersAccess(file); err != nil {
			return fmt.Errorf("the roster holds a secret, and others could read the output file: %w", err)
		}
	}
	_, err = out.Write(r.Content)
	return err
}

// OthersAccess are the permission bits of the accounts that are neither a file's owner nor in its group.
const OthersAccess fs.FileMode = 0o007

func removeOthersAccess(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode()&OthersAccess == 0 {
		return err
	}
	return file.Chmod(info.Mode() &^ OthersAccess)
}

// Render returns a roster of hosts.
func (w Writer) Render(ctx context.Context, hosts []*roster.Host) (Roster, error) {
	self, err := os.Executable()
	if err != nil {
		return Roster{}, err
	}
	o := format.Options{
		Config:        &w.Config.Config,
		GroupBy:       w.GroupBy,
		Warn:          func(message string) { w.Log.Warn(message) },
		TunnelCommand: func(h *roster.Host) []string { return append([]string{self}, w.proxyArgs(h)...) },
	}
	if w.Pin {
		o.PinsFile = w.Store.PinsFile
		if err := w.warnUnpinned(hosts); err != nil {
			return Roster{}, err
		}
	}
	if w.Format == format.JSON || w.Format == format.Ansible {
		hosts, err = params.Attach(ctx, w.Config, hosts)
		if err != nil {
			return Roster{}, err
		}
	}
	const bytesPerHost = 768 // an estimate, which saves copying a large roster as the buffer grows
	content := bytes.NewBuffer(make([]byte, 0, cmp.Or(w.UsualSize, bytesPerHost*len(hosts))))
	err = format.Write(content, w.Format, hosts, o)
	return Roster{Content: content.Bytes(), Secret: format.HoldsSecret(w.Format, hosts)}, err
}

// proxyArgs returns the arguments of the "roster proxy" command that opens a host's tunnel, except for the port.
// The command works from any working directory.
func (w Writer) proxyArgs(h *roster.Host) []string {
	in := h.Instance
	// Anyone who can tag the instance can set its name, so pass the name only if the tunnel needs it.
	name := in.ID
	if w.tunnelNeedsName(h.Route.Tunnel) && netname.IsAddress(in.Name) {
		name = in.Name
	}
	args := []string{"proxy", name}
	if w.Config.Path != "" {
		args = append(args, "--config", w.Config.Path)
	}
	if in.Zone != "" {
		args = append(args, "--zone", in.Zone)
	}
	if h.TunnelClient != "" {
		args = append(args, "--tunnel-client", h.TunnelClient)
	}
	return append(args,
		"--provider", h.Source.Provider,
		"--tunnel", h.Route.Tunnel,
		"--account", h.Source.Account,
		"--region", in.Region,
		"--instance-id", in.ID,
	)
}

// tunnelNeedsName reports whether a kind of tunnel finds an instance by its name, and not by its id.
func (w Writer) tunnelNeedsName(tunnel string) bool {
	byName := providers.TunnelKind{Name: tunnel, ByName: true}
	return slices.ContainsFunc(w.Drivers, func(d providers.Driver) bool { return slices.Contains(d.Tunnels, byName) })
}

// warnUnpinned warns of the instances, including bastions, that have no pinned host key.
func (w Writer) warnUnpinned(hosts []*roster.Host) error {
	pins, err := w.Store.LocalPins()
	if err != nil {
		return err
	}
	var unpinned []string
	for _, h := range roster.WithJumps(hosts) {
		if h.IsMachine() {
			continue
		}
		if keys, _ := pins.Keys(h.Instance.PinName()); len(keys) == 0 {
			unpinned = append(unpinned, h.Name)
		}
	}
	if len(unpinned) > 0 {
		w.Log.Warn("ssh will refuse hosts that have no pinned host key yet; " +
			"run roster hostkeys or roster ping for " + target.Brief(unpinned))
	}
	return nil
}
