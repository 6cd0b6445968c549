//go:build bench

// Command bench compares roster with similar tools, and with minimal programs that use the same libraries. Everything
// runs on loopback. It serves the clouds and hosts itself, and runs each contender in turn as a child process, so that
// only the contender is measured.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// A bench is one run of the program. It implements interop.T.
type bench struct {
	roster, python, self string
	// other, if set, is a second roster to measure beside the first.
	other string
	// noPeers leaves out every contender but roster.
	noPeers  bool
	rounds   int
	dir      string
	cleanups []func()
}

var benchmarks = []struct {
	name string
	run  func(*bench)
}{
	{"ec2", (*bench).ec2},
	{"gce", (*bench).gce},
	{"run", (*bench).run},
	{"many", (*bench).many},
	{"put", (*bench).put},
	{"scale", (*bench).scale},
	{"command", (*bench).commandDriver},
	{"growth", (*bench).growth},
	{"hashed", (*bench).hashed},
	{"journal", (*bench).journal},
	{"locks", (*bench).locks},
	{"history", (*bench).history},
	{"bucket", (*bench).bucket},
	{"tunnels", (*bench).tunnels},
	{"tunnel-put", (*bench).tunnelPut},
	{"accounts", (*bench).accounts},
	{"narrow", (*bench).narrow},
	{"far-file", (*bench).farFile},
	{"far-tree", (*bench).farTree},
	{"far-changed", (*bench).farChanged},
	{"far-fleet", (*bench).farFleet},
	{"far-apply", (*bench).farApply},
	{"far-shell", (*bench).farShell},
	{"forward", (*bench).forward},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && subcommands[os.Args[1]] != nil {
		if err := subcommands[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	b := new(bench)
	flag.StringVar(&b.roster, "roster", "bin/roster", "the binary to measure")
	flag.StringVar(&b.other, "other", "", "the absolute path of another build, such as a release, to measure beside it")
	flag.StringVar(&b.python, "python", "python3", "a Python that has parallel-ssh")
	flag.IntVar(&b.rounds, "rounds", 5, "measurements of each contender, after one to warm up")
	flag.BoolVar(&b.noPeers, "no-peers", false, "measure only roster, and the other build")
	flag.Parse()
	b.roster = must(filepath.Abs(b.roster))
	b.self = must(os.Executable())
	fmt.Printf("%s/%s, %d cores, %s; medians of %d rounds\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.rounds)
	for _, benchmark := range benchmarks {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), benchmark.name) {
			b.runBenchmark(benchmark.run)
		}
	}
}

func (b *bench) runBenchmark(benchmark func(*bench)) {
	b.dir = must(os.MkdirTemp("", "roster-bench-"))
	b.cleanups = []func(){func() { _ = os.RemoveAll(b.dir) }}
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
	}()
	benchmark(b)
}

func (b *bench) Cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

// Fatal panics, so that the servers are stopped.
func (b *bench) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

func (b *bench) Skip(args ...any) { b.Fatal(args...) }

// write makes a file in the benchmark's folder, and returns its path.
func (b *bench) write(name, format string, args ...any) string {
	path := filepath.Join(b.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
