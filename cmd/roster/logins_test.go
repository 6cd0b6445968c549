package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/sshrun/login"
)

// A loginCase is one server and one client config. ssh is the oracle: where it logs in, roster must too, or say why not.
//
// In every text, $KEYS is a folder of keys, $WORK the case's own folder, and $PORT the server's port.
type loginCase struct {
	name string
	// server holds lines of sshd_config, and pam those of its PAM stack.
	server, pam []string
	// client holds lines of ssh_config for the host "box". The key is $KEYS/ed25519 unless they name one or an agent.
	client []string
	// setup is a script that runs once the server is up. An agent listens at $SSH_AUTH_SOCK.
	setup string
	// sshFails is set if ssh does not get in.
	sshFails bool
	// says matches roster's stderr. Unless getsIn is set too, roster must then fail.
	says   string
	getsIn bool
}

func lines(text ...string) []string { return text }

// algorithmCases returns a case for each algorithm that both ssh and roster implement, with a server that allows no other.
func algorithmCases(t *testing.T) (cases []loginCase) {
	secure, insecure := login.SecureAlgorithms(), login.InsecureAlgorithms()
	for _, kind := range []struct {
		option, query    string
		secure, insecure []string
	}{
		{"KexAlgorithms", "kex", secure.KeyExchanges, insecure.KeyExchanges},
		{"Ciphers", "cipher", secure.Ciphers, insecure.Ciphers},
		{"MACs", "mac", secure.MACs, insecure.MACs},
		{"HostKeyAlgorithms", "key-sig", secure.HostKeys, insecure.HostKeys},
		{"PubkeyAcceptedAlgorithms", "key-sig", secure.UserKeys, insecure.UserKeys},
	} {
		output, err := exec.Command("ssh", "-Q", kind.query).Output()
		must(t, err)
		newCase := func(algorithm string) (c loginCase, isShared bool) {
			c = loginCase{name: kind.option + " " + algorithm, server: lines(kind.option + " " + algorithm)}
			key := "$KEYS/" + keyFor(algorithm)
			switch isCertificate := strings.Contains(algorithm, "-cert-"); {
			case kind.option == "MACs":
				c.server = append(c.server, "Ciphers aes128-ctr") // the others need no MAC
			case kind.option == "HostKeyAlgorithms" && isCertificate:
				c.server = append(c.server, "HostKey "+key, "HostCertificate "+key+"-host.pub")
				c.client = lines("StrictHostKeyChecking yes")
				c.setup = `echo "@cert-authority * $(cat $KEYS/ca.pub)" > $WORK/known`
			case kind.option == "HostKeyAlgorithms":
				c.server = append(c.server, "HostKey "+key)
			case kind.option == "PubkeyAcceptedAlgorithms" && isCertificate:
				c.client = lines("IdentityFile "+key, "CertificateFile "+key+"-user.pub")
			case kind.option == "PubkeyAcceptedAlgorithms":
				c.client = lines("IdentityFile " + key)
			}
			needsHardware := strings.HasPrefix(algorithm, "sk-")
			return c, strings.Contains("\n"+string(output), "\n"+algorithm+"\n") && !needsHardware
		}
		for _, algorithm := range kind.secure {
			if c, isShared := newCase(algorithm); isShared {
				if kind.option == "PubkeyAcceptedAlgorithms" && strings.HasPrefix(algorithm, "rsa-sha2-256") {
					c.client = append(c.client, allow(kind.option, algorithm)) // or both would sign with SHA-512
				}
				cases = append(cases, c)
			}
		}
		for _, algorithm := range kind.insecure {
			off, isShared := newCase(algorithm)
			if !isShared {
				continue
			}
			on := off
			on.name += " allowed"
			on.client = append(lines(allow(kind.option, algorithm)), off.client...)
			off.sshFails = true
			off.says = "the server offers " + algorithm + ", which the ssh option " + kind.option + `=\+`
			if kind.option == "PubkeyAcceptedAlgorithms" {
				off.says = "login as alice refused"
			}
			cases = append(cases, off, on)
		}
	}
	return cases
}

// allow returns the client's option that allows one algorithm. ssh loads a certificate's key only if that is allowed too.
func allow(option, algorithm string) string {
	if option == "PubkeyAcceptedAlgorithms" && strings.Contains(algorithm, "-cert-") {
		algorithm += ",rsa-sha2-512"
	}
	return option + " " + algorithm
}

// keyFor returns the name of the key that signs with an algorithm.
func keyFor(algorithm string) string {
	return cmp.Or(regexp.MustCompile(`rsa|nistp\d+`).FindString(algorithm), "ed25519")
}

const (
	// gate is the same server, as a jump host.
	gate        = "Host gate\nHostName 127.0.0.1\nPort $PORT\nUser jump"
	twoFactors  = "AuthenticationMethods publickey,keyboard-interactive"
	askNothing  = "auth required pam_permit.so"
	askPassword = "auth required pam_unix.so"
	// openMaster leaves an ssh process logged in to gate, and then takes away the only key that gate accepts.
	openMaster = "ssh-add $KEYS/rsa; ssh -fN -o ControlMaster=yes -o ControlPersist=1m gate >/dev/null 2>&1; ssh-add -D"
	masterGate = gate + "\nControlPath $WORK/m-%C"
	// onlyRSAForJump ends a server's config.
	onlyRSAForJump = "Match User jump\nPubkeyAcceptedAlgorithms rsa-sha2-512"
)

var loginCases = []loginCase{
	{name: "the defaults"},
	{
		name: "an algorithm that only ssh has", server: lines("KexAlgorithms diffie-hellman-group18-sha512"),
		says: "the server offers diffie-hellman-group18-sha512, which roster does not implement\n.*Next: allow one",
	},
	{
		name: "a list that is narrowed", server: lines("Ciphers aes128-ctr"), client: lines("Ciphers aes256-ctr"),
		sshFails: true, says: `the server offers aes128-ctr, which the ssh option Ciphers=\+aes128-ctr would allow`,
	},
	{
		name: "a list that is extended", server: lines("KexAlgorithms diffie-hellman-group-exchange-sha1"),
		client: lines("KexAlgorithms +diffie-hellman-group-exchange-sha1"),
	},
	{
		name:   "a known RSA key that signs only with SHA-1",
		server: lines("HostKey $KEYS/rsa", "HostKeyAlgorithms ssh-rsa,ecdsa-sha2-nistp256"),
		client: lines("StrictHostKeyChecking yes"), setup: `echo "[127.0.0.1]:$PORT $(cat $KEYS/rsa.pub)" > $WORK/known`,
		sshFails: true, says: `known by its ssh-rsa key.* HostKeyAlgorithms=\+ssh-rsa`,
	},
	{
		name:   "a known RSA key that may sign with SHA-1",
		server: lines("HostKey $KEYS/rsa", "HostKeyAlgorithms ssh-rsa,ecdsa-sha2-nistp256"),
		client: lines("StrictHostKeyChecking yes", "HostKeyAlgorithms ^ssh-rsa"),
		setup:  `echo "[127.0.0.1]:$PORT $(cat $KEYS/rsa.pub)" > $WORK/known`,
	},
	{
		name: "a host key that is too small", server: lines("HostKey $KEYS/rsa", "HostKeyAlgorithms rsa-sha2-512"),
		client: lines("RequiredRSASize 4096"), sshFails: true, says: "has 2048 bits, and RequiredRSASize is 4096",
	},
	{
		name: "a key that is not allowed", client: lines("PubkeyAcceptedAlgorithms rsa-sha2-512"),
		sshFails: true, says: "which PubkeyAcceptedAlgorithms does not allow",
	},

	{name: "a key in the agent", client: lines("IdentityAgent SSH_AUTH_SOCK"), setup: "ssh-add $KEYS/nistp256"},
	{
		name: "an RSA key in the agent", server: lines("PubkeyAcceptedAlgorithms rsa-sha2-512"),
		client: lines("IdentityAgent SSH_AUTH_SOCK"), setup: "ssh-add $KEYS/rsa",
	},
	{
		name: "a key of which only the public half is on disk", client: lines("IdentityFile $WORK/id", "IdentitiesOnly yes"),
		setup: "cp $KEYS/rsa.pub $WORK/id.pub; ssh-add $KEYS/rsa",
	},
	{
		name: "a certificate whose key is in the agent", server: lines("AuthorizedKeysFile none"),
		client: lines("IdentityAgent SSH_AUTH_SOCK", "CertificateFile $KEYS/rsa-user.pub"), setup: "ssh-add $KEYS/rsa",
	},
	{
		name: "a certificate in the agent", server: lines("AuthorizedKeysFile none"),
		client: lines("IdentityAgent SSH_AUTH_SOCK"),
		setup:  "cd $WORK; cp $KEYS/ed25519 id; cp $KEYS/ed25519-user.pub id-cert.pub; ssh-add id",
	},
	{
		name: "a certificate that has expired", server: lines("AuthorizedKeysFile none"),
		client:   lines("CertificateFile $WORK/id-cert.pub"),
		setup:    "cd $WORK; cp $KEYS/ed25519.pub id.pub; ssh-keygen -q -s $KEYS/ca -I old -n alice -V 20200101:20200102 id.pub",
		sshFails: true, says: "the certificate .*id-cert.pub expired at 2020-01-02",
	},
	{
		name: "a certificate for another user", server: lines("AuthorizedKeysFile none"),
		client:   lines("User bob", "CertificateFile $KEYS/ed25519-user.pub"),
		sshFails: true, says: "ed25519-user.pub is for alice",
	},

	{name: "a second factor that asks nothing", server: lines(twoFactors), pam: lines(askNothing)},
	{
		name: "the same on a jump host", server: lines(twoFactors), pam: lines(askNothing),
		client: lines("ProxyJump gate", gate),
	},
	{name: "two keys", server: lines("AuthenticationMethods publickey,publickey"), setup: "ssh-add $KEYS/rsa"},
	{
		name: "a second factor with nobody to ask", server: lines(twoFactors), pam: lines(askPassword),
		sshFails: true, says: "wants a second factor, and there is no terminal to ask on.*\n.*Next: run roster at a terminal",
	},
	{
		name: "a password as the second factor", server: lines("AuthenticationMethods publickey,password"),
		sshFails: true, says: "wants a second factor after publickey, by password\n.*--ask-pass",
	},
	{
		name: "a server that is going down", pam: lines(askNothing, "account required pam_nologin.so file=$KEYS/nologin"),
		sshFails: true, says: "the server said: System is going down.\n.*Next: read what the server said",
	},

	{name: "a jump host", client: lines("ProxyJump gate", gate)},
	{name: "two jump hosts", client: lines("ProxyJump gate,gate", gate)},
	{name: "tokens in a jump host", client: lines("ProxyJump %r@%h:$PORT")},
	{name: "ssh as a proxy command", client: lines("ProxyCommand ssh -W %h:%p gate", gate)},
	{
		name: "tokens in a proxy command",
		client: lines("HostKeyAlias other",
			"ProxyCommand sh -c 'test %n-%r-%k = box-alice-other && exec ssh -W %h:%p gate'", gate),
	},
	{name: "an open master", server: lines(onlyRSAForJump), client: lines("ProxyJump gate", masterGate), setup: openMaster},
	{
		name: "an open master, for a proxy command", server: lines(onlyRSAForJump),
		client: lines("ProxyCommand ssh -W %h:%p gate", masterGate), setup: openMaster,
	},
	{name: "a master that has gone", client: lines("ProxyJump gate", masterGate)},
	{name: "a passed socket", client: lines("ProxyCommand python3 $KEYS/pass.py %h %p", "ProxyUseFdpass yes")},
	{
		name: "no passed socket", client: lines("ProxyCommand echo no route >&2", "ProxyUseFdpass yes"),
		sshFails: true, says: `passed no socket \(ProxyUseFdpass\), and said: no route`,
	},

	{
		name:   "tokens in a file name",
		client: lines("HostKeyAlias other", "IdentityFile ${HOME}/%i-%u-%r-%h-%p-%n-%k-%L-%l-%%"),
		setup:  "cp $KEYS/rsa $HOME/0-root-alice-127.0.0.1-$PORT-box-other-$(hostname -s)-$(hostname)-%",
	},
	{
		name: "the hash in a file name", client: lines("IdentityFile $WORK/%C"),
		setup: "cp $KEYS/rsa $(ssh -G -o ControlPath=$WORK/%C box | sed -n 's/^controlpath //p')",
	},
	{
		name: "variables", client: lines(`SetEnv A="one two"`, "SendEnv SHEL?"),
		server: lines("AcceptEnv A SHELL", `ForceCommand test "$A" = "one two" && eval "$SSH_ORIGINAL_COMMAND"`),
	},
	{
		name: "options that are not honoured", client: lines("BindAddress 127.0.0.1", "AddressFamily inet"),
		getsIn: true, says: "direct runs ignore these options of ~/.ssh/config: AddressFamily, BindAddress",
	},
	{
		name: "a list of revoked host keys", client: lines("RevokedHostKeys $WORK/revoked"),
		setup:    "ssh-keyscan -p $PORT 127.0.0.1 | cut -d ' ' -f 2- > $WORK/revoked",
		sshFails: true, says: "cannot honour RevokedHostKeys, and might accept a host key that ssh refuses",
	},
	{
		name: "a command that knows another host key", client: lines("KnownHostsCommand /bin/cat $WORK/listed"),
		setup:    `echo "* $(cat $KEYS/ca.pub)" > $WORK/listed`,
		sshFails: true, says: "cannot honour KnownHostsCommand, and might accept a host key that ssh refuses",
	},
	{name: "no list and no command for host keys", client: lines("RevokedHostKeys none", "KnownHostsCommand none")},
	{
		name: "an option that might have helped", server: lines("AuthorizedKeysFile none"),
		client:   lines("ConnectionAttempts 2"),
		sshFails: true, says: "roster does not honour ConnectionAttempts",
	},
}

func TestLoginsAgreeWithSSH(t *testing.T) {
	interop.NeedMounts(t)
	t.Parallel()
	keys := makeKeys(t)
	for _, c := range append(algorithmCases(t), loginCases...) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			l := startLab(t, keys, c)
			sshSaid, sshErr := l.run("ssh", "box", "echo in")
			if gotIn := sshErr == nil && strings.Contains(sshSaid, "in\n"); gotIn == c.sshFails {
				t.Fatalf("the case is wrong about ssh, which ended with %v:\n%s", sshErr, sshSaid)
			}
			said, err := l.run("roster", "run", "box", "--connect-timeout", "2m", "--", "echo in")
			gotIn := err == nil && strings.Contains(said, "box: in\n")
			if gotIn != (c.says == "" || c.getsIn) || !regexp.MustCompile(c.says).MatchString(said) {
				t.Errorf("roster ended with %v, and should say %q:\n%s", err, c.says, said)
			}
		})
	}
}

// makeKeys returns a folder with a key of each type, a user's and a host's certificate for each, and their authority.
func makeKeys(t *testing.T) string {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `
		new() { name=$1; shift; ssh-keygen -q -N '' -f $name "$@"; }
		new ca -t ed25519
		new ed25519 -t ed25519
		new rsa -t rsa -b 2048
		for bits in 256 384 521; do new nistp$bits -t ecdsa -b $bits; done
		for key in ed25519 rsa nistp256 nistp384 nistp521; do
			ssh-keygen -q -s ca -I user -n alice $key.pub; mv $key-cert.pub $key-user.pub
			ssh-keygen -q -s ca -I host -h -n 127.0.0.1 $key.pub; mv $key-cert.pub $key-host.pub
			cat $key.pub >> authorized
		done
		echo 'System is going down.' > nologin
		cat > pass.py <<-EOF
			import socket, sys
			server = socket.create_connection((sys.argv[1], int(sys.argv[2])))
			socket.send_fds(socket.socket(fileno=1), [b"x"], [server.fileno()])
		EOF`)
	script.Dir = dir
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return dir
}

// A lab is a server, an agent, and a home folder whose ssh config has the host "box".
type lab struct {
	*interop.SSHD
	work string
	env  []string
}

func startLab(t *testing.T, keys string, c loginCase) *lab {
	// The name is short, because a socket's path has a limit.
	work, err := os.MkdirTemp("", "lab")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(work) })
	fill := func(text []string) []string {
		return strings.Split(strings.NewReplacer("$KEYS", keys, "$WORK", work).Replace(strings.Join(text, "\n")), "\n")
	}
	host := interop.Host{Config: fill(append(lines("TrustedUserCAKeys $KEYS/ca.pub"), c.server...))}
	if c.pam != nil {
		host.PAM = fill(c.pam)
	}
	authorized, err := os.ReadFile(keys + "/authorized")
	must(t, err)
	l := &lab{SSHD: host.Start(t, string(authorized)), work: work}
	l.env = []string{
		"PATH=" + work + ":" + os.Getenv("PATH"), "HOME=" + work, "SHELL=/bin/sh", "SSH_AUTH_SOCK=" + work + "/agent",
		"ROSTER_CONFIG=" + work + "/config.yaml", "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:9",
		"KEYS=" + keys, "WORK=" + work, fmt.Sprint("PORT=", l.Port), "GORACE=atexit_sleep_ms=0",
	}

	client := strings.Join(fill(c.client), "\n")
	config := "Host box\n" + client + "\nHost box\nHostName 127.0.0.1\nPort $PORT\nUser alice\nHost *\n"
	if !strings.Contains(client, "Identity") {
		config += "IdentityFile " + keys + "/ed25519\n"
	}
	config += "IdentityFile " + work + "/none\nUserKnownHostsFile " + work + "/known\nStrictHostKeyChecking accept-new\n"
	l.write(t, ".ssh/config", strings.ReplaceAll(config, "$PORT", fmt.Sprint(l.Port)))
	l.write(t, "config.yaml", "hosts: {box: {host: box}}")
	// ssh finds its config through the user database, and not through HOME.
	l.write(t, "ssh", "#!/bin/sh\nexec "+interop.Need(t, "ssh")+` -F "$HOME/.ssh/config" "$@"`)

	agent := exec.Command("ssh-agent", "-D", "-a", work+"/agent")
	ready, err := agent.StdoutPipe()
	must(t, cmp.Or(err, agent.Start()))
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	_, err = ready.Read(make([]byte, 1))
	must(t, err)
	l.script(t, c.setup)
	return l
}

func (l *lab) write(t *testing.T, name, content string) {
	must(t, os.MkdirAll(l.work+"/.ssh", 0o700))
	// A program that starts meanwhile must not inherit the open file, which could then not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(l.work+"/"+name, []byte(content+"\n"), 0o700))
}

func (l *lab) script(t *testing.T, script string) {
	if output, err := l.run("sh", "-ec", script); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.Command("env", args...) // which finds the program on the lab's own PATH
	cmd.Dir = l.work
	cmd.Env = l.env
	return cmd
}

// run runs a program with no terminal.
func (l *lab) run(args ...string) (string, error) {
	cmd := l.command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.CombinedOutput()
	return string(output), err
}
