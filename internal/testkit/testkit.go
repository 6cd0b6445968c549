// Package testkit sets up a test process. Its subpackages hold fake services, real servers and the benchmark.
// None of them is linked into the roster binary.
package testkit

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"testing"
)

// T is the part of testing.TB that these packages use. The benchmark has its own implementation.
type T interface {
	Cleanup(func())
	Fatal(...any)
	Skip(...any)
}

// Slow skips the test unless it was built with the tag "slow".
// Call it in a test that needs a program besides Go, or that takes many seconds.
func Slow(t T) {
	if !slow {
		t.Skip("this test is in the slow suite; add -tags slow")
	}
}

var isolated bool

// Main runs a package's tests with an empty home folder, no SSH agent and no cloud credentials.
// It sets up the environment once for the whole process, so that the tests can run in parallel. Call it from TestMain.
func Main(m *testing.M) {
	home, err := os.MkdirTemp("", "roster-home-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	isolate(home)
	RunMoreAtOnce()
	m.Run()
}

func isolate(home string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		prefix, _, _ := strings.Cut(name, "_")
		switch prefix {
		case "AWS", "GOOGLE", "CLOUDSDK", "ROSTER", "SSH", "STORAGE", "XDG":
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"HOME":                        home,
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"GCE_METADATA_HOST":           "127.0.0.1:9",
	} {
		_ = os.Setenv(name, value)
	}
	isolated = true
}

// NeedIsolation fails a test whose package does not call [Main], before it can read the user's own files.
func NeedIsolation(t T) {
	if !isolated {
		t.Fatal("this package's TestMain must call testkit.Main")
	}
}

// RunMoreAtOnce raises the default of go test's -parallel, because many tests mostly wait for a server or a timeout.
// Call it before the flags are parsed.
func RunMoreAtOnce() {
	_ = flag.Set("test.parallel", fmt.Sprint(runtime.GOMAXPROCS(0)+3))
}
