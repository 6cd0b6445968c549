package interop

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/demo/stubs"
)

// A Host describes a kind of machine. The zero value is Debian's OpenSSH, with dash and sudo.
type Host struct {
	// Server is "dropbear", or an environment under $TOOLS that holds another OpenSSH.
	Server string
	// Config holds lines for sshd_config, which override the defaults.
	Config []string
	// PAM, if set, holds lines for OpenSSH's PAM stack, and turns that on.
	PAM []string
	// Shell is every user's login shell. "busybox" also replaces sh and the common tools.
	Shell string
	// Talkative gives the shell a startup file that prints on both streams.
	Talkative bool
	// Become is the host's only program for switching user: "sudo", "sudo-rs", "doas" or "none".
	Become string
}

// An SSHD is a running SSH server.
type SSHD struct {
	Port int
	// Dir holds home/USER, authorized_keys for every user, sudoers and log.
	// For OpenSSH it has the host keys ed25519 and ecdsa.
	// "sh Dir/inside COMMAND" runs a command in the server's namespaces, where the server's PIDs are valid.
	Dir string

	// setup are the commands that make the server's mount namespace.
	setup []string
	start func()
	// machine is nil between Down and Up.
	machine *machine
}

// StartSSHD starts Debian's OpenSSH. Config lines override the defaults.
func StartSSHD(t T, authorizedKeys string, config ...string) *SSHD {
	return Host{Config: config}.Start(t, authorizedKeys)
}

// Start starts a server on loopback with its own users and their rights, in a private PID and mount namespace.
// The programs that would reboot this machine or change its packages are stubs there.
func (h Host) Start(t T, authorizedKeys string) *SSHD {
	NeedMounts(t)
	s := &SSHD{Port: reservedPort(t), Dir: tempDir(t)}
	s.write(t, "authorized_keys", authorizedKeys+"\n", 0o644)
	check(t, stubs.Write(s.Path("stubs")))
	s.addSetup(overlayCommands(s.Path("stubs"))...)
	s.addSetup("mount -t tmpfs -o mode=755 tmpfs /run") // this also hides the sockets of systemd
	s.addBecome(t, h.Become)
	s.addUsers(t, h, authorizedKeys)
	s.write(t, "boot_id", rand.Text()+"\n", 0o644)
	s.bindMount("/proc/sys/kernel/random/boot_id", s.Path("boot_id"))
	start := s.openSSH
	if h.Server == "dropbear" {
		start = s.dropbear
	}
	server, ready := start(t, h)
	s.start = func() {
		if s.machine == nil {
			s.machine = bootMachine(t, s.setup)
			s.write(t, "inside", "exec "+shellescape.QuoteCommand(s.machine.command().Args)+` "$@"`, 0o644)
		}
		before := s.countInLog(ready)
		serve(t, s.machine.command(server...), s.Path("log"), func() bool { return s.countInLog(ready) > before })
	}
	s.Up()
	return s
}

func (s *SSHD) countInLog(text string) int {
	log, _ := os.ReadFile(s.Path("log"))
	return bytes.Count(log, []byte(text))
}

// openSSH returns the server's command, and what it logs once it is listening.
func (s *SSHD) openSSH(t T, h Host) (command []string, ready string) {
	sshd := Need(t, "sshd")
	keygen := Need(t, "ssh-keygen")
	// A Match block lasts to the end of the file, so it must come after the defaults.
	matchStart := slices.IndexFunc(h.Config, func(line string) bool { return strings.HasPrefix(line, "Match ") })
	if matchStart < 0 {
		matchStart = len(h.Config)
	}
	config := slices.Clone(h.Config[:matchStart])
	if h.PAM != nil {
		config = append(config, "UsePAM yes")
		allowRest := []string{"account required pam_permit.so", "session required pam_permit.so"}
		s.replaceInEtc(t, "pam.d/sshd", 0o644, slices.Concat(h.PAM, allowRest)...)
	}
	s.addSetup("mkdir /run/sshd")
	if h.Server != "" {
		sshd = Tool(t, h.Server, "sshd")
		s.addSetup("mount -t tmpfs -o mode=755 tmpfs /var", "mkdir /var/empty")
	}
	for _, kind := range []string{"ecdsa", "ed25519"} {
		check(t, exec.Command(keygen, "-q", "-t", kind, "-N", "", "-f", s.Path(kind)).Run())
		config = append(config, "HostKey "+s.Path(kind))
	}
	// An external SFTP server is started by the login shell, so its output comes after what startup files print.
	sftp := "internal-sftp"
	if h.Shell != "" {
		sftp = "/usr/lib/openssh/sftp-server"
	}
	config = append(config, fmt.Sprint("Port ", s.Port), "ListenAddress 127.0.0.1", "PidFile none", "UseDNS no",
		"StrictModes no", "PermitRootLogin yes", "AuthorizedKeysFile "+s.Path("authorized_keys"), "Subsystem sftp "+sftp)
	hasPenalties := exec.Command(sshd, "-G", "-f", os.DevNull, "-o", "PerSourcePenalties=no").Run() == nil
	if hasPenalties && !slices.Contains(config, Penalties) {
		config = append(config, "PerSourcePenalties no") // unknown before OpenSSH 9.8
	}
	config = append(config, h.Config[matchStart:]...)
	s.write(t, "sshd_config", strings.Join(config, "\n")+"\n", 0o644)
	return []string{sshd, "-D", "-e", "-f", s.Path("sshd_config")}, "Server listening on 127.0.0.1"
}

// Penalties is the config line that leaves OpenSSH's penalties for failed logins on.
const Penalties = "PerSourcePenalties yes"

func (s *SSHD) dropbear(t T, _ Host) (command []string, ready string) {
	check(t, exec.Command(Need(t, "dropbearkey"), "-t", "ed25519", "-f", s.Path("key")).Run())
	address := fmt.Sprint("127.0.0.1:", s.Port)
	command = []string{Need(t, "dropbear"), "-F", "-E", "-r", s.Path("key"), "-P", s.Path("pid"), "-p", address}
	return command, "Not backgrounding"
}

// Path returns a path inside Dir.
func (s *SSHD) Path(name string) string { return filepath.Join(s.Dir, name) }

func (s *SSHD) write(t T, name, content string, mode os.FileMode) {
	check(t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
	check(t, os.WriteFile(s.Path(name), []byte(content), mode))
}

func (s *SSHD) addSetup(commands ...string) { s.setup = append(s.setup, commands...) }

// bindMount makes the server see one file in place of another.
func (s *SSHD) bindMount(file, with string) {
	s.addSetup(shellescape.QuoteCommand([]string{"mount", "--bind", with, file}))
}

// replaceInEtc gives the server its own version of a file in /etc.
func (s *SSHD) replaceInEtc(t T, name string, mode os.FileMode, lines ...string) {
	s.write(t, name, strings.Join(lines, "\n")+"\n", mode)
	s.bindMount("/etc/"+name, s.Path(name))
}
