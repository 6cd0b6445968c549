//go:build bench

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/cloudroster/roster/internal/testkit/interop"
)

// A contender is one command in a comparison.
type contender struct {
	name string
	args []string
	env  []string
	// The output must match the regular expression expect exactly count times, so that a failure is never timed as a
	// success.
	expect string
	count  int
	// before and after run outside the measurement.
	before, after func()
	// slow contenders are measured once, with no warm-up.
	slow bool
	// skipOtherBuild is set for a feature that the other build of roster may be too old to have.
	skipOtherBuild bool
}

type sample struct{ wall, cpu, memory float64 }

// compare runs the contenders in turn, and prints each one's medians as multiples of the first's.
func (b *bench) compare(title string, contenders ...contender) {
	if b.noPeers {
		contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.args[0] != b.roster })
	}
	if len(contenders) == 0 {
		return
	}
	contenders = b.withOtherBuild(contenders)
	samples := make([][]sample, len(contenders))
	for round := range b.rounds + 1 {
		for i, c := range contenders {
			if c.slow && round != 1 {
				continue
			}
			if s := b.measure(c); round > 0 {
				samples[i] = append(samples[i], s)
			}
		}
	}
	fmt.Printf("\n%s\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\twall s\tratio\tCPU s\tratio\tpeak MiB\tratio\twall range")
	base := medians(samples[0])
	for i, c := range contenders {
		m := medians(samples[i])
		walls := column(samples[i], func(s sample) float64 { return s.wall })
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.2f\t%.2f\t%.0f\t%.2f\t%.2f-%.2f\n", c.name,
			m.wall, m.wall/base.wall, m.cpu, m.cpu/base.cpu, m.memory, m.memory/base.memory, walls[0], walls[len(walls)-1])
	}
	check(table.Flush())
}

// withOtherBuild follows each contender that runs roster with one that runs the other build, if there is one.
func (b *bench) withOtherBuild(contenders []contender) (all []contender) {
	for _, c := range contenders {
		all = append(all, c)
		if b.other != "" && c.args[0] == b.roster && !c.skipOtherBuild {
			c.name += " (other build)"
			c.args = append([]string{b.other}, c.args[1:]...)
			all = append(all, c)
		}
	}
	return all
}

// column returns one field of each sample, sorted.
func column(samples []sample, field func(sample) float64) []float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values
}

func medians(samples []sample) sample {
	middle := len(samples) / 2
	return sample{
		wall:   column(samples, func(s sample) float64 { return s.wall })[middle],
		cpu:    column(samples, func(s sample) float64 { return s.cpu })[middle],
		memory: column(samples, func(s sample) float64 { return s.memory })[middle],
	}
}

// measure runs a contender once. It takes peak memory from GNU time, because Linux would count this process's memory
// toward the peak of a direct child.
func (b *bench) measure(c contender) sample {
	if c.before != nil {
		c.before()
	}
	output := must(os.Create(filepath.Join(b.dir, "output")))
	memory := filepath.Join(b.dir, "memory")
	defer output.Close()
	cmd := b.command(c.env, append([]string{interop.Need(b, "time"), "-f", "%M", "-o", memory}, c.args...)...)
	cmd.Stdout = output
	cmd.Stderr = output
	began := time.Now()
	err := cmd.Run()
	s := sample{
		wall: time.Since(began).Seconds(),
		cpu:  (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
	}
	printed := must(os.ReadFile(output.Name()))
	matches := len(regexp.MustCompile("(?m)"+c.expect).FindAllIndex(printed, -1))
	if err != nil || c.expect != "" && matches != c.count {
		tail := printed[max(len(printed)-2000, 0):]
		b.Fatal(fmt.Sprintf("%s: %v, with %d of %d results:\n%s", c.name, err, matches, c.count, tail))
	}
	must(fmt.Sscan(string(must(os.ReadFile(memory))), &s.memory))
	s.memory /= 1024
	if c.after != nil {
		c.after()
	}
	return s
}

// command returns a command that cannot see the files of this machine's user, or any real cloud.
func (b *bench) command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = b.dir
	cmd.Env = append([]string{
		"PATH=/usr/bin:/bin", "HOME=" + b.dir, "USER=alice", "LC_ALL=C.UTF-8", "ROSTER_CONFIG=" + b.dir,
		"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench",
		"AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:9",
	}, env...)
	return cmd
}
