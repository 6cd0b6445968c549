package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

const defaultScenarios = 400

var (
	scenarios = flag.Uint64("scenarios", defaultScenarios, "how many seeds the simulation tries")
	firstSeed = flag.Uint64("seed", 0, "the first of them")
)

// rareSeeds are always tried, because each reaches a case that few seeds do.
var rareSeeds = []uint64{
	40555, // "resume --retry-lost" is killed before it repeats the work
	59967, // a run with fewer hosts takes over an outage, and leaves it as it was
	6362,  // with a bucket, "release --force" takes over from a process that has stalled before a stage
}

func TestMain(m *testing.M) { testkit.Main(m) }

// wantedEvents must all happen, to show that the simulation reaches every case.
var wantedEvents = []string{
	"kills", "torn journals", "hooks that died", "interrupts", "sleeps", "full disks", "drops", "lost reboot commands",
	"failed hooks", "failed work", "failed checks", "refused logins", "refused reboots", "late reboots",
	"locked out", "resumes", "stops", "releases", "forced releases", "plain jobs", "waits for hooks",
	"waits for work", "hosts skipped for the wave limit", "hosts drained by other hooks", "repeated work",
	"drains", "adjustments", "refused drains", "failed cloud calls", "lost cloud replies",
}

// wantedWithBucket replace the events that only a local folder has.
var wantedWithBucket = []string{
	"throttled writes", "lost replies", "takeovers", "live processes taken over", "late stages", "hooks elsewhere",
	"hosts cut off", "hosts skipped for a hook elsewhere",
}

func TestSimulation(t *testing.T) {
	t.Parallel()
	simulateMany(t, false, wantedEvents)
}

func TestSimulationWithABucket(t *testing.T) {
	t.Parallel()
	wanted := slices.DeleteFunc(slices.Clone(wantedEvents), func(event string) bool { return event == "torn journals" })
	simulateMany(t, true, append(wanted, wantedWithBucket...))
}

func simulateMany(t *testing.T, withBucket bool, wantedEvents []string) {
	events := map[string]int{}
	dir := t.TempDir()
	simulate := func(seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, filepath.Join(dir, fmt.Sprint(seed)), seed, withBucket, events)
			defer w.end(seed)
			w.run()
		})
		if t.Failed() {
			t.FailNow()
		}
	}
	for _, seed := range rareSeeds {
		simulate(seed)
	}
	for i := range *scenarios {
		simulate(*firstSeed + i)
	}
	// A seed does not fix the order of goroutines, so a rare event may need a few more seeds.
	const maxExtraSeeds = 5000
	for _, event := range wantedEvents {
		for i := uint64(0); events[event] == 0 && *scenarios >= defaultScenarios; i++ {
			if i == maxExtraSeeds {
				t.Fatalf("there were no %s", event)
			}
			simulate(*firstSeed + *scenarios + i)
		}
	}
	t.Log(events)
}

// A world is some machines, one state, and the roster processes that use them.
type world struct {
	t       *testing.T
	dir     string
	config  *config.Config
	backend *memoryBackend
	// bucket, if set, holds the state in place of backend.
	bucket *buckettest.Memory
	// observer reads the state as "roster status" would. Nothing ever happens to it.
	observer *fleet.Fleet
	// killed receives each process that has reached the step at which it dies.
	killed  chan *process
	running sync.WaitGroup

	// mu guards the fields below, and those of every machine and process.
	mu        sync.Mutex
	random    *rand.Rand
	machines  []*machine
	runs      []*run
	processes []*process
	// byRunner holds the process of each runner in the bucket, by its key.
	byRunner  map[string]*process
	faultRate float64
	// hasBalancer is set if most rollouts have --drain.
	hasBalancer bool
	// minSize is the least number of members that the group may have.
	minSize, firstMinSize int
	// slowWork makes the work take minutes, so that later runs often find it still running.
	slowWork  bool
	fullUntil time.Time
	// events counts what has happened, to show that the test reaches every case.
	events  map[string]int
	log     []string
	checked [2]int
}

// A run is what the world knows of one rollout.
type run struct {
	id    string
	spec  *spec.Spec
	hosts []*machine
	// limit is how many hosts a wave may have out of service.
	limit int
}

func newWorld(t *testing.T, dir string, seed uint64, withBucket bool, events map[string]int) *world {
	w := &world{
		t:        t,
		dir:      dir,
		config:   new(config.Config),
		backend:  &memoryBackend{objects: map[string]backend.Object{}},
		byRunner: map[string]*process{},
		killed:   make(chan *process, 1000),
		random:   rand.New(rand.NewPCG(seed, 0)),
		events:   events,
	}
	w.faultRate = oneOf(w.random, 0, 0.02, 0.1)
	w.slowWork = seed%5 == 3
	for i := range 1 + w.random.IntN(6) {
		m := &machine{world: w, name: fmt.Sprint("h", i), commands: map[string]*command{}, folders: map[string]bool{}}
		m.work = map[*run]*command{}
		m.retriedAsLost = map[*run]bool{}
		w.machines = append(w.machines, m)
		w.config.Hosts = append(w.config.Hosts, &roster.Entry{Name: m.name, Address: "127.0.0.1"})
	}
	w.hasBalancer = seed%4 < 2
	if w.hasBalancer {
		w.firstMinSize = oneOf(w.random, 0, len(w.machines)-1, len(w.machines))
		w.minSize = w.firstMinSize
	}
	w.config.Defaults = []*roster.Layer{{SSHConfig: &roster.Setting[bool]{}}}
	if withBucket {
		w.bucket = &buckettest.Memory{Ahead: oneOf(w.random, 0, 0, 0, time.Hour, -time.Hour)}
	}
	w.observer = w.open("observer", w.backend, w.observe)
	return w
}

// open uses folder or, if the world has a bucket, the state folder of a site and intercept.
func (w *world) open(site string, folder backend.Backend, intercept buckettest.Interceptor) *fleet.Fleet {
	name := store.FleetName{Name: "fleet"}
	state := store.Open(w.dir, name).WithBackend(folder)
	o := fleet.Options{Log: slog.New(slog.DiscardHandler)}
	if w.bucket != nil {
		state = store.Open(filepath.Join(w.dir, site), name)
		o.Name = name.Name
		o.State = buckettest.URL
		o.Drivers = []providers.Driver{{Name: "memory", Buckets: new(w.bucket.Kind(intercept))}}
	}
	f, err := fleet.New(w.config, options.Values{Parallel: 100, History: 100 * never}, state, o)
	w.must(err)
	return f
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *world) must(err error) {
	if err != nil {
		w.t.Errorf("%v", err)
	}
}

// note adds a line to the log that is shown if the scenario fails. The caller must hold w.mu.
func (w *world) note(format string, args ...any) {
	w.log = append(w.log, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) violates(rule int, format string, args ...any) {
	w.t.Errorf("rule %d: %s", rule, fmt.Sprintf(format, args...))
	w.note("^^^ rule %d", rule)
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) end(seed uint64) {
	w.observer.Close()
	if w.t.Failed() {
		w.t.Logf("seed %d:\n%s", seed, strings.Join(w.log, "\n"))
	}
	w.must(os.RemoveAll(w.dir))
}

func (w *world) run() {
	for range 2 + w.random.IntN(8) {
		var pause time.Duration
		w.locked(func() {
			w.startActor()
			pause = time.Duration(w.random.IntN(oneOf(w.random, 10, 100, 400))) * time.Second
		})
		w.pass(time.After(pause))
	}
	w.awaitProcesses()

	// The operator now repairs everything. The command that status suggests must get every host back.
	w.faultRate = 0
	time.Sleep(2 * never)
	w.finish(func(p *process) { p.release(false) })
	status, err := w.observer.Status()
	w.must(err)
	for _, m := range w.machines {
		if m.outOfService() || len(status.Hosts) > 0 {
			w.violates(4, "after a release, %s is out of service or status has %+v", m.name, status.Hosts)
		}
	}
	if w.minSize != w.firstMinSize {
		w.violates(6, "after a release, the minimum is %d and not %d", w.minSize, w.firstMinSize)
	}
	// Every run must then be able to finish. The first resume may only collect a command that had failed.
	for _, r := range w.runs {
		r.spec.Rollout.AllowOutage = r.spec.Rollout.Drain
		for range 2 {
			w.finish(func(p *process) { p.resume(r, fleet.Retries{Failed: true, Lost: true}, false) })
		}
		recorded, err := w.observer.Recorded(r.id)
		if err != nil {
			w.must(err)
			continue
		}
		for _, result := range recorded.Results {
			if result.Status != sshrun.OK {
				w.t.Errorf("in run %s, %s ends as %s: %v", r.id, result.Host.Name, result.Status, result.Err)
			}
		}
	}
}

// finish runs a process to which nothing happens.
func (w *world) finish(act func(*process)) {
	w.locked(func() { w.start(false, act) })
	w.awaitProcesses()
}

func (w *world) awaitProcesses() {
	ended := make(chan time.Time)
	go func() {
		w.running.Wait()
		close(ended)
	}()
	w.pass(ended)
}

// pass lets the world run until something arrives on a channel.
func (w *world) pass(until <-chan time.Time) {
	for {
		select {
		case p := <-w.killed:
			p.die()
		case <-until:
			return
		}
	}
}

// startActor starts one random command. The caller must hold w.mu.
func (w *world) startActor() {
	random := w.random
	var earlier *run
	if len(w.runs) > 0 {
		earlier = oneOf(random, w.runs...)
	}
	switch n := random.IntN(20); {
	case earlier == nil || n < 7:
		r := w.newRun()
		w.start(true, func(p *process) { p.rollOut(r) })
	case n < 13:
		retry := fleet.Retries{Failed: random.IntN(3) == 0, Lost: random.IntN(4) == 0}
		takeOver := w.bucket != nil && random.IntN(3) == 0
		w.start(true, func(p *process) { p.resume(earlier, retry, takeOver) })
	case n < 15:
		force := random.IntN(4) == 0
		w.start(!force, func(p *process) { p.release(force) })
	case n < 16:
		w.start(true, func(p *process) { p.stop(earlier) })
	case n < 19:
		m := oneOf(random, w.machines...)
		w.start(true, func(p *process) { p.runJob(m) })
	default:
		w.events["full disks"]++
		w.fullUntil = time.Now().Add(time.Duration(random.IntN(200)) * time.Second)
		if w.bucket != nil { // long enough for a runner to give up
			w.fullUntil = w.fullUntil.Add(time.Duration(random.IntN(300)) * time.Second)
		}
		w.note("the state cannot be written until %s", w.fullUntil.Format(time.TimeOnly))
	}
}

func (w *world) newRun() *run {
	random := w.random
	r := &run{spec: &spec.Spec{Target: "*"}, limit: 1 + random.IntN(3)}
	for len(r.hosts) == 0 {
		r.hosts = slices.DeleteFunc(slices.Clone(w.machines), func(*machine) bool { return random.IntN(4) == 0 })
	}
	r.spec.Work.Command = &spec.Command{Line: "work", Durable: random.IntN(2) == 0}
	rollout := &r.spec.Rollout
	rollout.Batch = units.Share{Given: true, N: r.limit}
	rollout.Canary = random.IntN(2)
	rollout.MaxFail = units.Share{Given: true, N: oneOf(random, 0, 10)}
	rollout.LockWait = oneOf[spec.Duration](random, "", "1h")
	if hooks := oneOf(random, "", "a", "a", "a", "b"); hooks != "" {
		rollout.Before = "drain " + hooks
		rollout.After = "restore " + hooks
	}
	rollout.Drain = w.hasBalancer && random.IntN(4) > 0
	rollout.AdjustGroup = rollout.Drain
	rollout.AllowOutage = rollout.Drain && random.IntN(4) == 0
	rollout.Health = oneOf(random, "", "health")
	rollout.Reboot = random.IntN(2) == 0
	return r
}

// checkListed checks the first half of rule 4, and rule 6. The caller must hold w.mu.
func (w *world) checkListed() {
	// Only a write, a kill or the start of a stage can break the rule. The last two add a line to the log.
	state := [2]int{w.backend.writeCount(), len(w.log)}
	if w.bucket != nil {
		state[0] = w.bucket.Writes()
	}
	if state == w.checked {
		return
	}
	w.checked = state
	read := sync.OnceValue(func() *claims.Document {
		claimed, err := w.observer.Claims().Read()
		w.must(err)
		return cmp.Or(claimed, new(claims.Document))
	})
	for _, m := range w.machines {
		if m.outOfService() && read().Host(roster.Identity{Machine: m.name}) == nil {
			w.violates(4, "%s is out of service, and is not on record", m.name)
		}
	}
	w.checkChangesRecorded(read)
}
