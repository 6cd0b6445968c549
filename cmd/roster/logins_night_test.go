package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/interop"
)

// TestLoginsOfManyHosts has the cases that one login cannot show.
func TestLoginsOfManyHosts(t *testing.T) {
	interop.NeedMounts(t)
	t.Parallel()
	keys := makeKeys(t)
	// useHosts replaces the config with hosts that all are the lab's server.
	useHosts := func(t *testing.T, l *lab, count int, settings string) {
		config := "defaults: {" + settings + "}\nhosts:\n"
		for i := range count {
			config += fmt.Sprintf("  h%d: {host: box}\n", i)
		}
		l.write(t, "config.yaml", config)
	}
	expect := func(t *testing.T, l *lab, pattern string, args ...string) {
		t.Helper()
		said, _ := l.run(append([]string{"roster", "--connect-timeout", "2m"}, args...)...)
		if !regexp.MustCompile(pattern).MatchString(said) {
			t.Errorf("want %q in:\n%s", pattern, said)
		}
	}

	t.Run("a code that is typed once at a bastion serves 50 hosts", func(t *testing.T) {
		t.Parallel()
		bastion := startLab(t, keys, loginCase{server: lines(twoFactors), pam: lines(askPassword)})
		l := startLab(t, keys, loginCase{server: lines("MaxStartups 100")})
		useHosts(t, l, 50, fmt.Sprintf("ssh_gateway: 'bob@127.0.0.1:%d'", bastion.Port))
		cmd := l.command("roster", "run", "*", "--connect-timeout", "2m", "--", "true")
		s := onTerminal(t, cmd)
		for _, answer := range []string{"mistyped", interop.Password} {
			s.await("(bob@127.0.0.1) Password: ")
			fmt.Fprintln(s, answer)
		}
		if rest := s.await("50 ok"); strings.Contains(rest, "Password") || cmd.Wait() != nil {
			t.Errorf("got %q and %s", rest, cmd.ProcessState)
		}
		log, err := os.ReadFile(bastion.Path("log"))
		if logins := strings.Count(string(log), "Accepted keyboard-interactive"); err != nil || logins != 1 {
			t.Errorf("the bastion saw %d logins: %v", logins, err)
		}
	})

	t.Run("a proxy command is repeated when its bastion is busy", func(t *testing.T) {
		t.Parallel()
		bastion := startLab(t, keys, loginCase{server: lines("MaxStartups 10")})
		l := startLab(t, keys, loginCase{server: lines("MaxStartups 100")})
		const command = "ssh -T -o KexAlgorithms=curve25519-sha256 -p %d -W %%h:%%p jump@127.0.0.1"
		useHosts(t, l, 30, "proxy_command: "+fmt.Sprintf(command, bastion.Port))
		expect(t, l, "30 ok", "run", "*", "--", "true")
	})

	for name, renew := range map[string]string{
		"on disk":      "true",
		"in the agent": "ssh-add -D; ssh-add id; rm id id.pub id-cert.pub",
	} {
		t.Run("a key and its certificate are renewed between waves, "+name, func(t *testing.T) {
			t.Parallel()
			l := startLab(t, keys, loginCase{
				server: lines("AuthorizedKeysFile none", "RevokedKeys $WORK/revoked"),
				client: lines("IdentityFile $WORK/id"),
			})
			// The server refuses each key once it has been replaced.
			l.write(t, "renew", `touch revoked current; cat current >> revoked; rm -f id id.pub
				ssh-keygen -q -t ed25519 -N '' -f id; ssh-keygen -q -s $KEYS/ca -I new -n alice id.pub; cp id.pub current
				`+renew)
			l.script(t, "sh -e renew")
			useHosts(t, l, 3, "")
			expect(t, l, "3 ok", "run", "*", "--batch", "1", "--after", "sh -e renew", "--", "true")
		})
	}

	t.Run("a copy names an expired password, and a mount point", func(t *testing.T) {
		t.Parallel()
		l := startLab(t, keys, loginCase{pam: lines(askNothing, "account required pam_unix.so")})
		home := l.Path("home/alice")
		l.script(t, fmt.Sprintf("cd %s; touch mounted source; chown --reference . *; "+
			"sh ../../inside mount --bind %[1]s/source %[1]s/mounted", home))
		expect(t, l, "mounted is a mount point", "put", "box", "config.yaml", "mounted")

		shadow, err := os.ReadFile(l.Path("shadow"))
		must(t, err)
		must(t, os.WriteFile(l.Path("shadow"), []byte(strings.Replace(string(shadow), "alice:*:19000", "alice:*:0", 1)), 0))
		expect(t, l, "password has expired", "put", "box", "config.yaml", "other")
	})
}
