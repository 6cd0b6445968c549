//go:build bench

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// farShell times single lines on a connection that is already open, so it cannot use compare.
func (b *bench) farShell() {
	addresses, sshConfig := b.slowLinkHosts(1)
	shell := b.command(nil, b.roster, "shell", "web-0", "-q")
	input := must(shell.StdinPipe())
	output := bufio.NewScanner(must(shell.StdoutPipe()))
	check(shell.Start())
	defer func() { check(errors.Join(input.Close(), shell.Wait())) }()
	ssh := []string{"ssh", "-F", sshConfig, "-S", b.dir + "/control"}
	check(b.command(nil, append(slices.Clip(ssh), "-MNf", addresses[0])...).Run())
	defer func() { check(b.command(nil, append(slices.Clip(ssh), "-O", "exit", addresses[0])...).Run()) }()

	timeLine := func() float64 {
		began := time.Now()
		must(io.WriteString(input, "echo ok\n"))
		for output.Scan() {
			if output.Text() == "ok" {
				return time.Since(began).Seconds()
			}
		}
		b.Fatal("the shell has ended")
		return 0
	}
	timeLine()
	overMaster := contender{
		name:   "ssh",
		args:   append(slices.Clip(ssh), addresses[0], "echo ok"),
		expect: "^ok$",
		count:  1,
	}
	var cold, master, warm []sample
	for range b.rounds {
		cold = append(cold, b.measure(b.coldRun()))
		warm = append(warm, sample{wall: timeLine()})
		master = append(master, b.measure(overMaster))
	}
	base := medians(cold).wall
	fmt.Printf("\nshell: echo ok on one OpenSSH host, 100 ms away\nroster run                %.2f s\n", base)
	fmt.Printf("ssh on a ControlMaster    %.2f s  %.2f\n", medians(master).wall, medians(master).wall/base)
	fmt.Printf("a line in roster shell    %.2f s  %.2f\n", medians(warm).wall, medians(warm).wall/base)
}
