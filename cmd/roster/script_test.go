package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit"

	"github.com/pkg/xattr"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudroster/roster/internal/cli"
	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/relay"
)

func TestMain(m *testing.M) {
	testkit.RunMoreAtOnce()
	testscript.Main(m, map[string]func(){"roster": testRoster, "aws": standIn, "session-manager-plugin": standIn,
		"gcloud": standIn, "pipe": standIn})
}

// testRoster is main, off the terminal of whoever runs the tests, with a clock that scripts can set.
func testRoster() {
	_, _ = syscall.Setsid()
	env := environment()
	if now, err := time.Parse(time.DateTime, os.Getenv("NOW")); err == nil {
		env.Now = func() time.Time { return now }
	}
	os.Exit(cli.Main(env))
}

// TestScripts runs the transcripts. Besides testscript's own commands, they have those in commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script", Setup: setUp, Cmds: commands, Condition: condition, RequireUniqueNames: true,
	})
}

// A world is one script's cloud, hosts and keys.
type world struct {
	testscript.T
	deferred func(func())
	cloud    *sandbox.Cloud
	relays   *relay.Services
	key      sandbox.Key
	hosts    map[string]*sandbox.Host
	servers  map[string]*interop.SSHD
	guests   map[string]*interop.Guest
	moto     *interop.Moto
	bucket   *buckettest.Proxy
	traffic  *traffic
	launched int
}

func (w *world) Cleanup(f func()) { w.deferred(f) }

func worldOf(ts *testscript.TestScript) *world { return ts.Value("world").(*world) }

// defaultConfig is conf/config.yaml unless the script brings its own.
const defaultConfig = `defaults: {private_key: ../key, ssh_username: alice}
providers:
  aws: {driver: ec2, regions: [us-east-1, eu-west-1]}
  gcp: {driver: gce, projects: [acme], endpoint: "${CLOUD}"}
`

// isolated returns an environment in which neither SDK can reach anything but the cloud given.
func isolated(work string, cloud *sandbox.Cloud) []string {
	return []string{
		"HOME=" + work + "/home", "ROSTER_CONFIG=" + work + "/conf", "ROSTER_STATE_DIR=" + work + "/state", "SHELL=/bin/sh",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test-secret", "AWS_ENDPOINT_URL=" + cloud.URL(),
		"AWS_EC2_METADATA_DISABLED=true",
		"GOOGLE_APPLICATION_CREDENTIALS=" + work + "/google.json", "GCE_METADATA_HOST=" + cloud.Address(),
		"CLOUD=" + cloud.URL(),
		"GORACE=atexit_sleep_ms=0", // or each of a thousand runs waits a second
		// A backstop: Go sends any request that is not for loopback to this closed port.
		"HTTPS_PROXY=http://127.0.0.1:9", "HTTP_PROXY=http://127.0.0.1:9",
	}
}

// furnish writes the files that every world has, and fills ${CLOUD} and ${WORK} into the script's own.
func furnish(work string, cloud *sandbox.Cloud, key sandbox.Key) error {
	err := errors.Join(
		os.MkdirAll(work+"/home/.ssh", 0o700), os.MkdirAll(work+"/conf/config.d", 0o700),
		os.WriteFile(work+"/key", key.PEM(""), 0o600), os.WriteFile(work+"/key.pub", []byte(key.Authorized()+"\n"), 0o600),
		os.WriteFile(work+"/google.json", cloud.ServiceAccountKey("acme"), 0o600),
		os.WriteFile(work+"/google.pem", sandbox.PEMKey(), 0o600),
	)
	if _, missing := os.Stat(work + "/conf/config.yaml"); missing != nil {
		err = errors.Join(err, os.WriteFile(work+"/conf/config.yaml", []byte(defaultConfig), 0o600))
	}
	fill := strings.NewReplacer("${CLOUD}", cloud.URL(), "${WORK}", work)
	return errors.Join(err, filepath.WalkDir(work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, []byte(fill.Replace(string(content))), 0o600))
	}))
}

func setUp(env *testscript.Env) error {
	cloud, err := sandbox.StartCloud()
	if err != nil {
		return err
	}
	env.Defer(cloud.Close)
	relays := relay.Serve(cloud)
	env.Defer(relays.Close)
	w := &world{T: env.T(), deferred: env.Defer, cloud: cloud, relays: relays, key: sandbox.NewKey(),
		hosts: map[string]*sandbox.Host{}, servers: map[string]*interop.SSHD{}, guests: map[string]*interop.Guest{}}
	env.Values["world"] = w
	repo, err := filepath.Abs("../..")
	env.Vars = append(env.Vars, isolated(env.WorkDir, cloud)...)
	env.Vars = append(env.Vars, "REPO="+repo, "LC_ALL=C.UTF-8")
	return errors.Join(err, furnish(env.WorkDir, cloud, w.key))
}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"status":   cmdStatus,
	"await":    cmdAwait,
	"build":    cmdBuild,
	"expand":   cmdExpand,
	"fields":   cmdFields,
	"relays":   cmdRelays,
	"key":      cmdKey,
	"need":     cmdNeed,
	"ec2":      func(ts *testscript.TestScript, _ bool, args []string) { launch(ts, "ec2", args) },
	"gce":      func(ts *testscript.TestScript, _ bool, args []string) { launch(ts, "gce", args) },
	"cloud":    cmdCloud,
	"balancer": cmdBalancer,
	"traffic":  cmdTraffic,
	"host":     cmdHost,
	"newkey":   cmdNewKey,
	"agent":    cmdAgent,
	"openssh":  cmdOpenSSH,
	"power":    cmdPower,
	"guest":    cmdGuest,
	"on":       cmdOn,
	"moto":     cmdMoto,
	"bucket":   cmdBucket,
	"capture":  cmdCapture,
	"web":      cmdWeb,
}

// status N PROGRAM ARG... runs a program that must exit with N.
func cmdStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// await FILE [TEXT] waits for a file to have content, or to hold the text.
func cmdAwait(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.Join(args[1:], " ")
	eventually(ts, strings.Join(args, ": "), func() bool {
		content, _ := os.ReadFile(ts.MkAbs(args[0]))
		return len(content) > 0 && strings.Contains(string(content), text)
	})
}

func eventually(ts *testscript.TestScript, what string, hasAppeared func() bool) {
	limit := time.Minute
	if *useGuests {
		limit *= 5
	}
	for deadline := time.Now().Add(limit); !hasAppeared(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%s never appeared", what)
		}
	}
}

// capture NAME FILE PATTERN sets a variable to the pattern's first group. The file may be stdout or stderr.
func cmdCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("%s has no match for %s", args[1], args[2])
	}
	ts.Setenv(args[0], match[1])
}

// expand FILE... replaces each ${NAME} in files.
func cmdExpand(ts *testscript.TestScript, _ bool, args []string) {
	for _, file := range args {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(os.Expand(ts.ReadFile(file), ts.Getenv)), 0o600))
	}
}

// key NAME PART... sets a variable to the name of a record. It repeats the
// product's formula on purpose: a change there would lose users' records.
func cmdKey(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(args[1:], "\x00")))))
}

// need PROGRAM... skips the script if one is missing. "python" sets $PYTHON, and "mounts" stands for root.
func cmdNeed(ts *testscript.TestScript, _ bool, args []string) {
	for _, program := range args {
		switch program {
		case "python":
			ts.Setenv("PYTHON", interop.Python(worldOf(ts)))
		case "mounts":
			interop.NeedMounts(worldOf(ts))
		default:
			interop.Need(worldOf(ts), program)
		}
	}
}

func appendFile(ts *testscript.TestScript, path, format string, args ...any) {
	f, err := os.OpenFile(ts.MkAbs(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	ts.Check(err)
	_, err = fmt.Fprintf(f, format, args...)
	ts.Check(errors.Join(err, f.Close()))
}

// condition answers [xattr], which holds if the temporary folder's file system has extended attributes.
func condition(name string) (bool, error) {
	if name != "xattr" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	file, err := os.CreateTemp("", "xattr")
	if err != nil {
		return false, err
	}
	supported := xattr.FSet(file, "user.probe", []byte("yes")) == nil
	return supported, errors.Join(file.Close(), os.Remove(file.Name()))
}
