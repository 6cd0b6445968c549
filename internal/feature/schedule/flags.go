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

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/rolloutflags"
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

// Words returns the flags and arguments that say what the job does and how, as the hidden command "schedule
// job" takes them when a rollout is resumed. Jobs with the same Words share a rollout.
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
