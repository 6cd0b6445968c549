package hostkey

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
	_ "github.com/cloudroster/roster/internal/testkit/seeded"
)

func loadLines(t interface{ Fatal(...any) }, path string, lines []string) *KnownHosts {
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	known, err := LoadKnownHosts(path, path+".absent")
	if err != nil {
		t.Fatal(err)
	}
	return known
}

func TestKnownHostsFindsTheLinesThatSSHKeygenFinds(t *testing.T) {
	t.Parallel()
	keygen := interop.Need(t, "ssh-keygen")
	path := filepath.Join(t.TempDir(), "known_hosts")
	names := []string{"web", "web.example", "db", "10.0.0.1", "::1", "[web]:2222", "[::1]:2222"}
	patterns := []string{"WEB", "*", "w?b*", "*.example", "10.0.*", "!web", "!*.example", "[*]:2222"}
	pattern := rapid.SampledFrom(append(patterns, names...))
	forms := []string{"%s %s", "%s\t%s a long comment here", "  %s %s\r", "@cert-authority %s %s", "#%s %s"}
	hosts := rapid.OneOf(
		rapid.Map(rapid.SliceOfN(pattern, 1, 3), func(patterns []string) string { return strings.Join(patterns, ",") }),
		rapid.Map(rapid.SampledFrom(names), knownhosts.HashHostname),
	)
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, hosts := range rapid.SliceOfN(hosts, 1, 8).Draw(t, "hosts") {
			form := rapid.SampledFrom(forms).Draw(t, "form")
			lines = append(lines, fmt.Sprintf(form, hosts, sandbox.NewKey().Authorized()))
		}
		known := loadLines(t, path, lines)
		name := rapid.SampledFrom(names).Draw(t, "name")
		known.searchByName([]string{name})
		keys, authorities := known.lookup(name)
		found, _ := exec.Command(keygen, "-F", name, "-f", path).Output() // it fails if it finds nothing
		for _, line := range lines {
			_, blob, _ := strings.Cut(line, ssh.KeyAlgoED25519)
			key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(ssh.KeyAlgoED25519 + blob))
			ours := hasKey(keys, key)
			if strings.HasPrefix(line, "@") {
				ours = hasKey(authorities, key)
			}
			if theirs := strings.Contains(string(found), strings.TrimSpace(line)); ours != theirs {
				t.Fatalf("%s in %q: roster says %t, and ssh-keygen %t", name, line, ours, theirs)
			}
		}
	})
}

func TestAListedHostNeedsNoSearchOfEveryLine(t *testing.T) {
	t.Parallel()
	key := sandbox.NewKey()
	lines := append(manyHashedLines(), knownhosts.HashHostname("web")+" "+key.Authorized())
	known := loadLines(t, filepath.Join(t.TempDir(), "known_hosts"), lines)
	target := Host{Address: "Web", Port: 22, Trust: Trust{Policy: Strict, KnownHosts: known}}
	v, err := NewVerifier(t.Context(), new(Pins), target, NewLookup(t.Context(), target.Trust, time.Minute))
	if err == nil {
		err = v.Check("", nil, key.PublicKey())
	}
	if err != nil || !v.known.partial {
		t.Errorf("got %v; every line was searched: %t", err, !v.known.partial)
	}
}

// FuzzKnownHosts checks that no line hides the one that follows it.
func FuzzKnownHosts(f *testing.F) {
	key := sandbox.NewKey()
	starts := []string{"@cert-authority *.a,!b ", "[w?b]:22,c ", knownhosts.HashHostname("web") + " ", "@revoked * "}
	for _, start := range starts {
		f.Add(start, " comment\r")
	}
	path := filepath.Join(f.TempDir(), "known_hosts")
	f.Fuzz(func(t *testing.T, before, after string) {
		known := loadLines(t, path, []string{before + key.Authorized() + after, "web " + key.Authorized()})
		known.searchByName([]string{"web"})
		if keys, _ := known.lookup("web"); len(keys) == 0 {
			t.Error("the host has no key")
		}
	})
}

// manyHashedLines returns more lines than are cheap to search before each dial.
func manyHashedLines() (lines []string) {
	for i := range 300 {
		lines = append(lines, knownhosts.HashHostname(fmt.Sprint("other-", i))+" "+sandbox.NewKey().Authorized())
	}
	return lines
}
