package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/params"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
	"github.com/cloudroster/roster/sshrun"
)

// formatFlags are shared by gen and sync.
type formatFlags struct {
	name    string
	groupBy []string
	pin     bool
}

func (f *formatFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.name, "format", "f", string(format.Salt), "`FORMAT`: "+strings.Join(format.Names(), ", "))
	flags.StringSliceVar(&f.groupBy, "group-by", nil, "for ansible, a group for each value of `FACT` (repeatable)")
	flags.BoolVar(&f.pin, "pin-host-keys", false, "make the consumer check instances against roster's pins")
}

func (f *formatFlags) check() error {
	if _, err := format.Parse(f.name); err != nil {
		return err
	}
	for _, fact := range f.groupBy {
		if !roster.IsFact(fact) {
			return fmt.Errorf("--group-by: unknown fact %q; %s", fact, spelling.Suggest(fact, append(roster.FactNames(), "tag."+fact)))
		}
	}
	if len(f.groupBy) > 0 && f.name != string(format.Ansible) {
		return errors.New("--group-by is for --format ansible")
	}
	if f.pin && f.name == string(format.JSON) {
		return errors.New("--pin-host-keys is for the formats that ssh is run from, not json")
	}
	return nil
}

func (a *app) genCommand() *cobra.Command {
	var f formatFlags
	cmd := &cobra.Command{
		Use:   "gen [TARGET]",
		Short: "Print a roster from the live cloud",
		Long: `Print a roster for salt-ssh, Ansible or ssh, or as JSON. If any source fails,
nothing is printed. To keep a file current, use sync: a shell's > empties the
file before roster has started.`,
		Example: `  roster gen > roster.yaml
  roster gen 'tag.Env=prod' --format ansible --group-by region > hosts.yaml
  roster gen --format ssh-config --pin-host-keys > ~/.ssh/fleet`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return a.gen(cmd, args, f)
		},
	}
	f.register(cmd.Flags())
	return cmd
}

func (a *app) gen(cmd *cobra.Command, args []string, f formatFlags) error {
	q, err := a.begin(cmd, args)
	if err != nil {
		return err
	}
	q.Users = true
	result, err := a.find(cmd.Context(), q)
	if err != nil {
		return err
	}
	hosts, err := a.usable(result.Selection, q)
	if err != nil {
		return err
	}
	return a.printRoster(hosts, f)
}

// printRoster prints all of a roster or, on an error, none of it.
func (a *app) printRoster(hosts []*roster.Host, f formatFlags) error {
	const usualEntry = 768
	whole := bytes.NewBuffer(make([]byte, 0, usualEntry*len(hosts)))
	if err := a.writeRoster(whole, hosts, f); err != nil {
		return err
	}
	_, err := whole.WriteTo(a.stdout)
	return err
}

func (a *app) writeRoster(w io.Writer, hosts []*roster.Host, f formatFlags) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	o := format.Options{Config: &a.config.Config, GroupBy: f.groupBy, Warn: a.warn, TunnelCommand: func(h *roster.Host) []string { return a.proxyArgs(self, h) }}
	if f.pin {
		o.PinsFile = a.pins
		if err := a.warnUnpinned(hosts); err != nil {
			return err
		}
	}
	if f.name == string(format.JSON) || f.name == string(format.Ansible) {
		if hosts, err = a.withParameters(hosts); err != nil {
			return err
		}
	}
	return format.Write(w, format.Format(f.name), hosts, o)
}

// withParameters returns copies of hosts whose Vars are merged from all parameter sources.
func (a *app) withParameters(hosts []*roster.Host) ([]*roster.Host, error) {
	store, err := params.New(a.config)
	if err != nil {
		return nil, err
	}
	merged := make([]*roster.Host, len(hosts))
	for i, h := range hosts {
		vars, err := store.Vars(params.Facts{Host: h})
		if err != nil {
			return nil, err
		}
		merged[i] = withVars(h, vars)
	}
	return merged, nil
}

func withVars(h *roster.Host, vars *roster.Data) *roster.Host {
	if vars == h.Vars {
		return h
	}
	c := *h
	c.Vars = vars
	return &c
}

func (a *app) warnUnpinned(hosts []*roster.Host) error {
	pins, err := sshrun.OpenPins(a.pins)
	if err != nil {
		return err
	}
	var unpinned []string
	for _, h := range roster.WithJumps(hosts) {
		if h.Instance != nil {
			if keys, _ := pins.Keys(h.Instance.ID); len(keys) == 0 {
				unpinned = append(unpinned, h.Name)
			}
		}
	}
	if len(unpinned) > 0 {
		a.warn("ssh will refuse hosts that have no pin yet; run roster hostkeys or roster ping for " + briefly(unpinned))
	}
	return nil
}
