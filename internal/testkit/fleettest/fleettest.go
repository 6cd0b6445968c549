// Package fleettest sets up a small fleet for the tests of the engine and of the features built on it.
package fleettest

import (
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A World is a config folder, the cloud that it names, and the hosts in that cloud.
type World struct {
	Cloud
	Dir, StateDir string
	// Log is the logger of the world's fleets. Logged returns its output.
	Log *slog.Logger

	t   *testing.T
	key sandbox.Key
	log logBuffer
}

// New returns a world with no instance.
func New(t *testing.T) *World {
	testkit.NeedIsolation(t)
	w := &World{Dir: t.TempDir(), StateDir: t.TempDir(), t: t, key: sandbox.NewKey()}
	w.Log = slog.New(slog.NewTextHandler(&w.log, nil))
	w.Write("key", string(w.key.PEM("")))
	w.Write("config.yaml", "defaults: {ssh_username: alice, private_key: key}\nproviders: {cloud: {driver: fake}}\n")
	return w
}

// Write writes a file in the config folder, and returns its path.
func (w *World) Write(name, content string) string {
	path := filepath.Join(w.Dir, name)
	w.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Start launches an instance with an SSH server, on which commands really run in the folder Host.Dir.
func (w *World) Start(name string) *sandbox.Host { return w.StartWith(name, "") }

// StartWith is Start for a server with a fault.
func (w *World) StartWith(name string, fault sandbox.HostFault) *sandbox.Host {
	h := &sandbox.Host{Name: name, Dir: w.t.TempDir(), Authorize: w.key.Accept(), Fault: fault}
	w.Check(h.Start())
	w.t.Cleanup(h.Close)
	id := w.Add(providers.Instance{Name: name})
	w.Write("config.d/"+id+".yaml", fmt.Sprintf("hosts: {%s: {ssh_port: %d}}\n", id, h.Port()))
	return h
}

// Config reads the config as it is now.
func (w *World) Config() *config.Config {
	c, err := config.Open(config.Request{
		Path:    w.Dir,
		Drivers: []providers.Driver{w.Driver()},
		Warn:    func(message string) { w.Log.Warn(message) },
	})
	w.Check(err)
	return c
}

// Store returns the state of the world's fleets.
func (w *World) Store() *store.Store { return store.Open(w.StateDir, w.Config().Name) }

// Open opens a fleet on the config as it is now. Each function in changes may edit the options first.
func (w *World) Open(changes ...func(*fleet.Options)) *fleet.Fleet {
	o := fleet.Options{ConfigPath: w.Dir, StateDir: w.StateDir, Drivers: []providers.Driver{w.Driver()}, Log: w.Log}
	for _, change := range changes {
		change(&o)
	}
	f, err := fleet.Open(o)
	w.Check(err)
	w.t.Cleanup(f.Close)
	return f
}

// Select returns a target's hosts.
func (w *World) Select(f *fleet.Fleet, target string) []*roster.Host {
	hosts, err := f.Select(w.t.Context(), target)
	w.Check(err)
	return hosts
}

// Run does work on a target's hosts, and returns the results in the hosts' order.
func (w *World) Run(f *fleet.Fleet, target string, work fleet.Work, r fleet.Rollout) []fleet.Result {
	hosts := w.Select(f, target)
	return w.collect(hosts, f.Run(w.t.Context(), hosts, work, r))
}

// Execute is Run for a spec, on the hosts of its target.
func (w *World) Execute(f *fleet.Fleet, p *fleet.Prepared, x fleet.Execution) []fleet.Result {
	hosts := w.Select(f, p.Spec.Target)
	return w.collect(hosts, f.Execute(w.t.Context(), hosts, p, x))
}

func (w *World) collect(hosts []*roster.Host, run iter.Seq2[fleet.Result, error]) []fleet.Result {
	results := make([]fleet.Result, len(hosts))
	for result, err := range run {
		w.Check(err)
		results[result.Index] = result
	}
	return results
}

// Statuses describes results as "a=ok b=failed".
func Statuses(results []fleet.Result) string {
	var words []string
	for _, r := range results {
		words = append(words, r.Host.Name+"="+string(r.Status))
	}
	return strings.Join(words, " ")
}

// Check fails the test if err is not nil.
func (w *World) Check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Logged returns what has been logged since the last call.
func (w *World) Logged() string { return w.log.take() }

// A logBuffer is a text buffer that is safe for concurrent use.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

// take returns the text and empties the buffer.
func (l *logBuffer) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.text.String()
	l.text.Reset()
	return text
}

func (l *logBuffer) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}
