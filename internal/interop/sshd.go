package interop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Password is bob's, for both ssh and sudo.
const Password = "bob-pass word"

const passwordHash = "$6$rostertest$esKVtrSBvubLDdSHsdGVQKrO5/RXwnnSDy.yHHkiLH3FSzlT1xNXZqKa.mnzJB6ypf8FCn4bnVPkHwXOOOm7v1"

// users exist only for the test's sshd. With sudo, alice needs nothing, bob his password, and carol a terminal.
var users = []string{"root", "alice", "bob", "carol", "jump", "ubuntu", "ec2-user"}

const sudoers = `Defaults env_reset, !fqdn, !lecture, use_pty, timestamp_timeout=0
Defaults:carol requiretty
root, alice, carol ALL=(ALL:ALL) NOPASSWD: ALL
bob ALL=(ALL:ALL) ALL
`

// An SSHD is a running OpenSSH server.
type SSHD struct {
	Port int
	// Dir holds home/USER, authorized_keys for every user, the host keys ed25519 and ecdsa, and log.
	Dir string
}

// StartSSHD starts sshd with its own users and sudoers, in a mount namespace
// that leaves the machine's alone. Config lines outrank the defaults.
func StartSSHD(t T, authorizedKeys string, config ...string) *SSHD {
	sshd, keygen := Need(t, "sshd"), Need(t, "ssh-keygen")
	Need(t, "sudo")
	NeedMounts(t)
	s := &SSHD{Port: freePort(t), Dir: tempDir(t)}
	for _, kind := range []string{"ecdsa", "ed25519"} {
		check(t, exec.Command(keygen, "-q", "-t", kind, "-N", "", "-f", s.Path(kind)).Run())
		config = append(config, "HostKey "+s.Path(kind))
	}
	config = append(config, fmt.Sprint("Port ", s.Port), "ListenAddress 127.0.0.1", "PidFile none", "UsePAM no", "UseDNS no",
		"StrictModes no", "PermitRootLogin yes", "AuthorizedKeysFile "+s.Path("authorized_keys"), "Subsystem sftp internal-sftp")
	if exec.Command(sshd, "-G", "-f", os.DevNull, "-o", "PerSourcePenalties=no").Run() == nil {
		config = append(config, "PerSourcePenalties no") // unknown before OpenSSH 9.8
	}
	s.write(t, "sshd_config", strings.Join(config, "\n")+"\n", 0o644)
	s.write(t, "authorized_keys", authorizedKeys+"\n", 0o644)
	s.writeUsers(t)

	const script = `set -e; for f in passwd shadow group hosts sudoers; do mount --bind "$1/$f" "/etc/$f"; done
mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; exec "$2" -D -e -f "$1/sshd_config"`
	serve(t, exec.Command("unshare", "-m", "sh", "-c", script, "sh", s.Dir, sshd), s.Path("log"), func() bool {
		log, _ := os.ReadFile(s.Path("log"))
		return bytes.Contains(log, []byte("Server listening on 127.0.0.1"))
	})
	return s
}

// Path returns a path inside Dir.
func (s *SSHD) Path(name string) string { return filepath.Join(s.Dir, name) }

func (s *SSHD) write(t T, name, content string, mode os.FileMode) {
	check(t, os.WriteFile(s.Path(name), []byte(content), mode))
}

func (s *SSHD) writeUsers(t T) {
	passwd, shadow, group := []string{"sshd:x:61999:61999::/run/sshd:/usr/sbin/nologin"}, []string{}, []string{}
	for i, user := range users {
		id, hash, home := min(i, 1)*(61000+i), "*", s.Path("home/"+user)
		if user == "bob" {
			hash = passwordHash
		}
		passwd = append(passwd, fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh", user, id, id, home))
		shadow = append(shadow, fmt.Sprintf("%s:%s:19000::::::", user, hash))
		group = append(group, fmt.Sprintf("%s:x:%d:", user, id))
		check(t, os.MkdirAll(home, 0o755))
		check(t, os.Chown(home, id, id))
	}
	hostname, _ := os.Hostname()
	s.write(t, "passwd", strings.Join(passwd, "\n")+"\n", 0o644)
	s.write(t, "shadow", strings.Join(shadow, "\n")+"\n", 0o600)
	s.write(t, "group", strings.Join(group, "\n")+"\n", 0o644)
	s.write(t, "hosts", "127.0.0.1 localhost "+hostname+"\n::1 localhost "+hostname+"\n", 0o644)
	s.write(t, "sudoers", sudoers, 0o440)
}
