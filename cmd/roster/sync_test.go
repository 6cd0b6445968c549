package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/config/rosterfile"

	"github.com/cloudroster/roster/internal/testkit"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
)

// startWorld is the scripts' set-up, for tests written in Go.
func startWorld(t *testing.T) (work string, cloud *sandbox.Cloud, key sandbox.Key, command func(...string) *exec.Cmd) {
	cloud, err := sandbox.StartCloud()
	must(t, err)
	t.Cleanup(cloud.Close)
	work = t.TempDir()
	key = sandbox.NewKey()
	must(t, furnish(work, cloud, key))
	return work, cloud, key, func(args ...string) *exec.Cmd {
		cmd := exec.Command("roster", args...)
		cmd.Dir = work
		cmd.Env = append(isolated(work, cloud), "PATH="+os.Getenv("PATH"), "TERM=xterm")
		return cmd
	}
}

// idsIn returns the instances in a roster, which must be whole: every entry ends with its tags.
func idsIn(path string) ([]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, err := rosterfile.Read(bytes.NewReader(content), path, "", nil)
	if err != nil || len(entries) == 0 || entries[len(entries)-1].Name != "zz-last" ||
		!bytes.HasSuffix(content, []byte("\"Name\": \"zz-last\"\n")) {
		return nil, fmt.Errorf("the file is torn or empty (%w):\n%s", err, content)
	}
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.Instance.ID)
	}
	slices.Sort(ids)
	return ids, nil
}

func TestSyncUnderFailuresAndKills(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	work, cloud, _, command := startWorld(t)
	file := filepath.Join(work, "out", "roster")
	random := rand.New(rand.NewPCG(3, 4))
	must(t, os.Mkdir(filepath.Dir(file), 0o700))
	sources := []string{"us-east-1", "eu-west-1", "acme"}
	sourceOf := map[string]string{}
	launch := func(name string) sandbox.Instance {
		in := providers.Instance{Driver: "ec2", Account: sandbox.DefaultAccount, ID: fmt.Sprint(1000 + len(sourceOf)),
			Name: name, State: "running", PrivateIP: "10.0.0.1"}
		in.Region = sources[random.IntN(len(sources))]
		if name == "zz-last" {
			in.Region = sources[0]
		}
		sourceOf[in.ID] = in.Region
		if in.Region == "acme" {
			in.Driver = "gce"
			in.Account = "acme"
			in.Zone = "us-east1-b"
		}
		return sandbox.Instance{Instance: in}
	}
	fleet := []sandbox.Instance{launch("zz-last")}
	cloud.Add(fleet...)
	began := time.Now()
	must(t, command("sync", "-o", file).Run())
	usual := time.Since(began)

	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			if _, err := idsIn(file); err != nil {
				t.Error(err)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	defer reader.Wait()
	defer close(done)

	// A killed sync may have recorded that a host is gone without writing the file.
	doubtful := map[string]bool{}
	for round := range 200 {
		for range random.IntN(4) {
			fleet = append(fleet, launch(fmt.Sprint("app-", random.IntN(20)))) // duplicate names, across sources too
		}
		if len(fleet) > 20 {
			at := 1 + random.IntN(len(fleet)-3)
			fleet = slices.Delete(fleet, at, at+2)
		}
		failing := ""
		if random.IntN(3) == 0 {
			failing = sources[random.IntN(len(sources))]
		}
		cloud.Update(func(s *sandbox.State) {
			s.Instances = slices.Clone(fleet)
			s.Fault = func(r sandbox.Request) *sandbox.Fault {
				if failing != "" && (r.Place == failing || r.Account == failing) {
					return &sandbox.Fault{Status: http.StatusBadRequest, Code: "Broken"}
				}
				return nil
			}
		})
		alive := func(id string) bool {
			return slices.ContainsFunc(fleet, func(in sandbox.Instance) bool { return in.ID == id })
		}
		before, err := idsIn(file)
		must(t, err)

		cmd := command("sync", "-o", file, "--max-shrink", "100")
		var said bytes.Buffer
		cmd.Stderr = &said
		must(t, cmd.Start())
		if kill, at := random.IntN(4) == 0, random.Float64(); kill {
			time.Sleep(time.Duration(float64(usual) * (0.5 + at/2)))
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
		status := cmd.ProcessState.ExitCode()
		after, err := idsIn(file)
		must(t, err)

		for _, id := range before {
			if sourceOf[id] == failing && !slices.Contains(after, id) && (alive(id) || !doubtful[failing]) {
				t.Fatalf("round %d: %s of the failed source %s went missing", round, id, failing)
			}
		}
		for _, source := range sources {
			doubtful[source] = status < 0 || source == failing && doubtful[source]
		}
		if status < 0 {
			continue
		}
		if want := map[bool]int{true: 3}[failing != ""]; status != want {
			t.Fatalf("round %d: exit status %d, want %d: %s", round, status, want, &said)
		}
		for id, source := range sourceOf {
			if source != failing && alive(id) != slices.Contains(after, id) {
				t.Fatalf("round %d: the file is wrong about %s", round, id)
			}
		}
		if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 1 {
			t.Fatalf("round %d: the folder holds %v", round, left)
		}
	}
}
