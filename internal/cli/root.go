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
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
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
	add("Inventory", newGenCommand(o), newLsCommand(o), newExplainCommand(o), newSyncCommand(o), newDoctorCommand(o))
	add("On the hosts", newRunCommand(o), newShellCommand(o), newPingCommand(o), newPutCommand(o), newGetCommand(o), newSSHCommand(o), newProxyCommand(o), newHostkeysCommand(o))
	add("Recorded runs", newHistoryCommand(o), newShowCommand(o), newResumeCommand(o))
	add("Tasks and jobs", newTasksCommand(o), newApplyCommand(o), newScheduleCommand(o, env.Now))
	root.AddCommand(targetsTopic(), exitTopic())
	addCompletions(o, root)
	return root
}

func version(version string) string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(version, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func targetsTopic() *cobra.Command {
	return &cobra.Command{Use: "targets", Short: "How to select hosts", Long: `A target selects hosts. Put it in single quotes.

  web-1  web-*  db-?          a name, or a glob on names
  i-0abc  web-i-0abc          one instance, by id or NAME-INSTANCEID
  web-1,db-2  web-{01..20}    lists, with braces as in bash
  tag.Role=web  region!=eu-*  a glob on a fact
  cloud_name="Build Box"      quotes keep spaces and commas
  @front                      a group of the config
  @failed  @lost              from the last run, put, get or apply
  @failed:RUN  @lost:RUN  @ok:RUN
                              from any run in roster history
  E@regex  L@a,b  G@key:glob  P@key:regex  S@10.0.0.0/8  N@front
                              Salt's compound forms
  not  and  or  ( )           from the tightest to the loosest

Facts: name, cloud_name, instance_id, provider, profile, driver, account,
account_name, region, zone, type, image, platform, network, hostname,
private_ip, public_ip, ipv6, private_dns, public_dns, tag.KEY`}
}

func exitTopic() *cobra.Command {
	return &cobra.Command{Use: "exit-status", Short: "What each exit status means", Long: `Exit statuses:

  0    done, and every host was ok
  1    work failed, timed out or was lost on a host; or --check found a change
  2    bad usage, config or local file
  3    discovery failed or is incomplete
  4    the target matched no usable host
  5    a host was unreachable, and none failed
  6    sync refused to write
  130  interrupted
  141  the reader of stdout went away`}
}
