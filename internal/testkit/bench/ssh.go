//go:build bench

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

const concurrency = 64

const parallelSSH = `import sys
from pssh.clients import ParallelSSHClient
client = ParallelSSHClient(sys.argv[3:], user="alice", port=int(sys.argv[1]), pkey=sys.argv[2],
                           pool_size=%d, allow_agent=False)
for result in client.run_command("echo ok"):
    for line in result.stdout:
        print(result.host + ": " + line)
`

// openSSH serves n loopback addresses, from as few sshd processes as their limit on sockets allows.
func (b *bench) openSSH(n int, sshdConfig ...string) (addresses []string, port int, sshConfig string) {
	key := sandbox.NewKey()
	b.write("key", "%s", key.PEM(""))
	var known strings.Builder
	for i := range n {
		addresses = append(addresses, hostAddress(i))
	}
	for group := range slices.Chunk(addresses, 15) {
		lines := append([]string{"MaxStartups 1000"}, sshdConfig...)
		for _, address := range group {
			if port != 0 {
				address += fmt.Sprint(":", port)
			}
			lines = append(lines, "ListenAddress "+address)
		}
		server := interop.StartSSHD(b, key.Authorized(), lines...)
		if port == 0 {
			port = server.Port
		}
		for _, address := range group {
			fmt.Fprintf(&known, "[%s]:%d %s", address, port, must(os.ReadFile(server.Path("ed25519.pub"))))
		}
	}
	knownHosts := b.write(".ssh/known_hosts", "%s", &known)
	const config = "User alice\nPort %d\nIdentityFile %s/key\nUserKnownHostsFile %s\nBatchMode yes\n"
	return addresses, port, b.write("ssh_config", config, port, b.dir, knownHosts)
}

// staticConfig is the format of a config with no provider. It takes a port and the lines of the hosts section.
const staticConfig = "defaults: {ssh_username: alice, private_key: key, ssh_port: %d}\n" +
	"options: {host_keys: strict}\nhosts:\n%s"

// writeStaticConfig writes a config that names the addresses web-0, web-1 and so on.
func (b *bench) writeStaticConfig(addresses []string, port int) {
	var hosts strings.Builder
	for i, address := range addresses {
		fmt.Fprintf(&hosts, "  web-%d: {host: %s}\n", i, address)
	}
	b.write("config.yaml", staticConfig, port, &hosts)
}

func (b *bench) run() {
	const n = 200
	addresses, port, sshConfig := b.openSSH(n)
	b.writeStaticConfig(addresses, port)
	list := b.write("hosts", "%s\n", strings.Join(addresses, "\n"))
	parallel := strconv.Itoa(concurrency)
	key := b.dir + "/key"
	var withPorts []string
	for _, address := range addresses {
		withPorts = append(withPorts, fmt.Sprint(address, ":", port))
	}
	pssh := []string{"parallel-ssh", "-h", list, "-p", parallel, "-t", "0", "-i", "-x", "-F " + sshConfig}
	peer := []string{b.python, b.write("peer.py", parallelSSH, concurrency), strconv.Itoa(port), key}
	clush := []string{"clush", "-S", "--hostfile", list, "-f", parallel, "-t", "120", "-o", "-F " + sshConfig}
	ansible := []string{"ansible", "-i", list, "all", "-f", parallel, "-T", "120", "-m", "raw", "-a", "echo ok"}
	contenders := []contender{
		{name: "bare x/crypto/ssh", args: append([]string{b.self, "bare-ssh", key}, withPorts...)},
		{name: "roster run", args: []string{b.roster, "-q", "run", "*", "-j", parallel, "--", "echo ok"}},
		{name: "parallel-ssh", args: slices.Concat(peer, addresses)},
		{name: "pssh, curve25519", args: slices.Concat(pssh, []string{"-O", "KexAlgorithms=curve25519-sha256", "echo ok"})},
		{name: "pssh", args: slices.Concat(pssh, []string{"echo ok"}), slow: true},
		{name: "clush", args: slices.Concat(clush, []string{"echo ok"}), slow: true},
		{name: "ansible", args: ansible, env: []string{"ANSIBLE_SSH_ARGS=-F " + sshConfig}, slow: true},
	}
	for i := range contenders {
		contenders[i].expect = `\bok\r?$`
		contenders[i].count = n
	}
	b.compare("run: echo ok on 200 OpenSSH hosts, 64 at once", contenders...)
}

func (b *bench) many() {
	const n, port = 10_000, 20022
	key := sandbox.NewKey()
	b.write("key", "%s", key.PEM(""))
	b.ec2Config("config.yaml", b.cloud("ec2", n, 0), port)
	for i := range n {
		h := &sandbox.Host{Listen: fmt.Sprint(hostAddress(i), ":", port), Authorize: key.Accept()}
		check(h.Start())
		b.Cleanup(h.Close)
	}
	run := contender{
		name:   "pinned",
		args:   []string{b.roster, "-q", "--state-dir", "state", "run", "*", "-j", "1000", "--", "echo ok"},
		expect: ": ok$",
		count:  n,
	}
	first := run
	first.name = "first contact"
	first.before = func() { check(os.RemoveAll(filepath.Join(b.dir, "state"))) }
	b.compare("run: 10,000 sandbox hosts, 1,000 at once", first, run)
	rollout := func(name, limit string, count int) contender {
		// These hosts have no shell, so they cannot run the wrapper that marks a rollout's work.
		args := []string{
			b.roster, "-q", "--state-dir", "state", "run", "*", "--raw", "--limit", limit, "--batch", "100", "--", "echo ok",
		}
		return contender{name: name, args: args, expect: ": ok$", count: count, skipOtherBuild: true}
	}
	b.compare("rollout: sandbox hosts in waves of 100", rollout("1,000 hosts", "1000", 1000),
		rollout("10,000 hosts", "100%", n))
}
