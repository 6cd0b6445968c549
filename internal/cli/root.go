package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRootCommand(env Env, p *process) *cobra.Command {
	o := &opener{process: p, drivers: env.Drivers}
	if env.Now == nil {
		env.Now = time.Now
	}
	root := &cobra.Command{
		Use:   "roster",
		Short: "List EC2 and GCE instances for SSH, and run commands on them",
		Long: `roster asks the clouds for instances, live, and works out each one's name,
address and login. It writes rosters for salt-ssh, Ansible and ssh, and runs
commands, copies and tasks over SSH with no agent on the hosts.

Quote targets, so that the shell leaves them alone. See "roster help targets".`,
		Example: `  roster --demo ls
  roster gen > roster.yaml
  roster run 'web-*' -- uptime
  roster sync -o /etc/salt/roster`,
		Version:       version(env.Version),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(env.Args)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return cmp.Or(strayWords(cmd), fmt.Errorf("%w; see %s --help", err, cmd.CommandPath()))
	})
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"config-dir": "config", "max-procs": "parallel"}[name], name))
	})
	o.flags.register(root.PersistentFlags())

	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Setting up", newInitCommand(o), newImportCommand(o), newDoctorCommand(o))
	add("Inventory", newGenCommand(o), newLsCommand(o), newExplainCommand(o), newSyncCommand(o))
	add("On the hosts", newRunCommand(o), newShellCommand(o), newPingCommand(o), newPutCommand(o), newGetCommand(o), newSSHCommand(o), newForwardCommand(o), newProxyCommand(o), newHostkeysCommand(o))
	add("Recorded runs", newHistoryCommand(o), newShowCommand(o), newResumeCommand(o))
	add("Tasks and jobs", newTasksCommand(o), newApplyCommand(o), newScheduleCommand(o, env.Now))
	root.AddCommand(targetsTopic(), factsTopic(), configTopic(), exitTopic())
	addCompletions(o, root)
	guardHelpFlags(root)
	return root
}

func version(version string) string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(version, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
