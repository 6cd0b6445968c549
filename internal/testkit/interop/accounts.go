package interop

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Password is the password of the user bob, for both ssh and sudo.
const Password = "bob-pass word"

const passwordHash = "$6$rostertest$esKVtrSBvubLDdSHsdGVQKrO5/RXwnnSDy.yHHkiLH3FSzlT1xNXZqKa.mnzJB6ypf8FCn4bnVPkHwXOOOm7v1"

// users exist only on the test's server. To use sudo, alice needs nothing, bob needs his password, and carol needs a
// terminal.
var users = []string{"root", "alice", "bob", "carol", "jump", "ubuntu", "ec2-user", `CORP\mia`}

// startupFiles holds the file that each shell reads even when it is only given a command.
var startupFiles = map[string]string{
	"bash": ".bashrc",
	"zsh":  ".zshenv",
	"tcsh": ".cshrc",
	"fish": ".config/fish/config.fish",
}

func (s *SSHD) addUsers(t T, h Host, authorizedKeys string) {
	shell := s.addShell(t, h.Shell)
	passwd := []string{"sshd:x:61999:61999::/run/sshd:/usr/sbin/nologin"}
	shadow := []string{}
	group := []string{}
	for i, user := range users {
		id := 61000 + i
		if user == "root" {
			id = 0
		}
		hash := "*"
		home := "home/" + strings.ReplaceAll(user, `\`, "-")
		if user == "bob" {
			hash = passwordHash
		}
		passwd = append(passwd, fmt.Sprintf("%s:x:%d:%d::%s:%s", user, id, id, s.Path(home), shell))
		shadow = append(shadow, fmt.Sprintf("%s:%s:19000::::::", user, hash))
		group = append(group, fmt.Sprintf("%s:x:%d:", user, id))
		check(t, os.MkdirAll(s.Path(home), 0o755))
		if h.Server == "dropbear" { // Dropbear has no setting for the location of this file
			s.write(t, home+"/.ssh/authorized_keys", authorizedKeys+"\n", 0o600)
		}
		if h.Talkative {
			s.write(t, home+"/"+startupFiles[h.Shell], "sh -c 'echo chatter; echo chatter >&2'\n", 0o644)
		}
		chown := func(path string, _ fs.DirEntry, err error) error { return cmp.Or(err, os.Chown(path, id, id)) }
		check(t, filepath.WalkDir(s.Path(home), chown))
	}
	hostname, _ := os.Hostname()
	s.replaceInEtc(t, "passwd", 0o644, passwd...)
	s.replaceInEtc(t, "shadow", 0o600, shadow...)
	s.replaceInEtc(t, "group", 0o644, group...)
	s.replaceInEtc(t, "shells", 0o644, shell)
	s.replaceInEtc(t, "hosts", 0o644, "127.0.0.1 localhost "+hostname, "::1 localhost "+hostname)
}

// addShell returns the path of the login shell.
func (s *SSHD) addShell(t T, name string) string {
	switch name {
	case "":
		return "/bin/sh"
	case "busybox":
		for _, tool := range strings.Fields("sh cat chmod chown cp env find grep head id ls mktemp rm sleep uname wc") {
			s.bindMount("/usr/bin/"+tool, Need(t, "busybox"))
		}
		return "/bin/sh"
	}
	return Need(t, name)
}

func (s *SSHD) addBecome(t T, program string) {
	sudo := Need(t, "sudo")
	rules := []string{"root, alice, carol ALL=(ALL:ALL) NOPASSWD: ALL", "bob ALL=(ALL:ALL) ALL"}
	switch program {
	case "", "sudo":
		defaults := []string{
			"Defaults env_reset, !fqdn, !lecture, use_pty, timestamp_timeout=0",
			"Defaults:carol requiretty",
		}
		rules = append(defaults, rules...)
	case "sudo-rs":
		s.bindMount(sudo, Tool(t, "sudo-rs", "sudo"))
		rules = append(rules, "Defaults timestamp_timeout=0")
	case "doas":
		Need(t, "doas")
		// A bind mount needs an existing file, and this machine has no doas.conf. So mount an overlay on /etc.
		s.write(t, "etc/doas.conf", "permit nopass alice\npermit bob\n", 0o600)
		s.addSetup("mount -t overlay overlay /etc -o " + shellescape.Quote("lowerdir="+s.Path("etc")+":/etc"))
		s.bindMount(sudo, os.DevNull)
	case "none":
		s.bindMount(sudo, os.DevNull)
	}
	s.replaceInEtc(t, "sudoers", 0o440, rules...)
}
