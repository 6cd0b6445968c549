package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/rolloutflags"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// RolloutFlags returns the flags that a job's Rollout stands for.
func RolloutFlags() *pflag.FlagSet { return flagsOf(new(rolloutflags.Flags)) }

func flagsOf(f *rolloutflags.Flags) *pflag.FlagSet {
	flags := pflag.NewFlagSet("job", pflag.ContinueOnError)
	flags.SortFlags = false
	f.Register(flags)
	f.RegisterChanges(flags)
	return flags
}

func keyOf(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

func flagOf(key string) string { return strings.ReplaceAll(key, "_", "-") }

// rolloutKeys are in the order in which a file has them.
var rolloutKeys = sync.OnceValue(func() (keys []string) {
	RolloutFlags().VisitAll(func(f *pflag.Flag) { keys = append(keys, keyOf(f.Name)) })
	return keys
})

// Keys returns the keys that a job may have in a file.
func Keys() []string {
	return append([]string{"cron", "every", "timezone", "splay", "command", "apply", "timeout", "sudo", "durable"}, rolloutKeys()...)
}

// TakeRollout sets j's Rollout from those of [RolloutFlags] that were given.
func (j *Job) TakeRollout(given *pflag.FlagSet) {
	j.Rollout = map[string]string{}
	given.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			j.Rollout[keyOf(f.Name)] = units.Spelling(f.Value)
		}
	})
}

func (j *Job) readRollout() error {
	if len(j.Rollout) == 0 {
		return nil
	}
	flags := flagsOf(&j.Flags)
	for _, key := range slices.Sorted(maps.Keys(j.Rollout)) {
		if strings.TrimSpace(j.Rollout[key]) == "" {
			return fmt.Errorf("%s is empty", key)
		}
		if err := flags.Lookup(flagOf(key)).Value.Set(j.Rollout[key]); err != nil {
			if errors.Is(err, strconv.ErrSyntax) {
				err = errors.New("write a whole number")
			}
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return j.Flags.Check()
}

// Words returns the flags and arguments that say what the job does and how, as "schedule add" takes them.
func (j *Job) Words() (flags, args []string) {
	for _, key := range slices.Sorted(maps.Keys(j.Rollout)) {
		flags = append(flags, "--"+flagOf(key)+"="+j.Rollout[key])
	}
	flags = append(flags, "--timeout="+j.timeout.String(),
		fmt.Sprint("--sudo=", j.Sudo), fmt.Sprint("--durable=", j.Durable), fmt.Sprint("--apply=", j.Apply))
	args = append([]string{"--", j.Name}, j.Tasks...)
	if j.Command != "" {
		args = append(args, j.Command)
	}
	return flags, args
}

func decodeJob(dec *yamlfile.Decoder, d *roster.Data, extraKeys ...string) *Job {
	dec.Keys(d, append(Keys(), extraKeys...)...)
	text := func(key string) string { return dec.String(d.Get(key)) }
	j := &Job{
		Name: d.Key, Cron: text("cron"), Every: text("every"), Timezone: text("timezone"), Splay: text("splay"),
		Command: text("command"), Timeout: text("timeout"), Sudo: dec.Bool(d.Get("sudo")), Durable: dec.Bool(d.Get("durable")),
		Rollout: map[string]string{},
	}
	if apply := d.Get("apply"); apply != nil && apply.Kind == roster.List {
		j.Apply, j.Tasks = true, dec.Strings(apply)
	} else {
		j.Apply = dec.Bool(apply)
	}
	for _, key := range rolloutKeys() {
		switch value := d.Get(key); {
		case value == nil:
		case key != "reboot":
			j.Rollout[key] = text(key)
		case dec.Bool(value):
			j.Rollout[key] = "true"
		}
	}
	if err := j.Check(); err != nil {
		dec.Fail(d, "job %s: %w", d.Key, err)
	}
	return j
}

// node is the reverse of decodeJob.
func (j *Job) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	put := func(key string, value any) {
		if value != "" && value != false {
			n.Content = append(n.Content, yamlfile.Node(key), yamlfile.Node(value))
		}
	}
	put("cron", j.Cron)
	put("every", j.Every)
	put("timezone", j.Timezone)
	put("splay", j.Splay)
	put("command", j.Command)
	if len(j.Tasks) > 0 {
		put("apply", j.Tasks)
	} else {
		put("apply", j.Apply)
	}
	put("timeout", j.Timeout)
	put("sudo", j.Sudo)
	put("durable", j.Durable)
	for _, key := range rolloutKeys() {
		switch number, err := strconv.Atoi(j.Rollout[key]); {
		case key == "reboot":
			put(key, j.Rollout[key] == "true")
		case err == nil && strconv.Itoa(number) == j.Rollout[key]:
			put(key, number)
		default:
			put(key, j.Rollout[key])
		}
	}
	return n
}
