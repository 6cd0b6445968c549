//go:build bench

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (b *bench) remoteFolder() string {
	remote := must(os.MkdirTemp("", "roster-bench-put-"))
	b.Cleanup(func() { _ = os.RemoveAll(remote) })
	check(os.Chmod(remote, 0o777))
	return remote
}

func (b *bench) randomFile(name string, size int64) {
	f := must(os.Create(b.write(name, "")))
	must(io.CopyN(f, rand.Reader, size))
	check(errors.Join(f.Chmod(0o644), f.Sync(), f.Close()))
}

// fileCopy returns a contender that copies one file. After each run, the size of the copy is checked and the copy is
// removed.
func (b *bench) fileCopy(name, remote string, size int64, args []string) contender {
	return contender{name: name, args: args, after: func() {
		if got := must(os.Stat(remote)).Size(); got != size {
			b.Fatal(name, " copied ", got, " bytes")
		}
		check(os.Remove(remote))
	}}
}

func (b *bench) put() {
	addresses, port, sshConfig := b.openSSH(1)
	b.writeStaticConfig(addresses, port)
	remote := b.remoteFolder() + "/file"
	copying := func(name string, size int64, args ...string) contender {
		return b.fileCopy(name, remote, size, args)
	}
	const large, small = 1 << 30, 64 << 20
	b.randomFile("large", large)
	b.randomFile("small", small)
	destination := addresses[0] + ":" + remote
	b.compare("put: 1 GiB to one OpenSSH host",
		copying("scp", large, "scp", "-F", sshConfig, "large", destination),
		copying("scp, AES-GCM", large, "scp", "-F", sshConfig, "-c", "aes128-gcm@openssh.com", "large", destination),
		copying("roster put", large, b.roster, "put", "web-0", "large", remote),
		copying("roster put, 64 MiB", small, b.roster, "put", "web-0", "small", remote),
	)
}

func (b *bench) farFile() {
	const size = 64 << 20
	addresses, sshConfig := b.slowLinkHosts(1)
	remote := b.remoteFolder()
	b.randomFile("file", size)
	b.compare("put: 64 MiB to one OpenSSH host, 100 ms away",
		b.fileCopy("scp", remote+"/file", size, []string{"scp", "-F", sshConfig, "file", addresses[0] + ":" + remote}),
		b.fileCopy("roster put", remote+"/file", size, []string{b.roster, "put", "web-0", "file", remote}),
	)
}

// makeTree makes the folder "tree", with 2,000 files of 100 bytes to 4 KB in 40 folders.
// Each call gives every file new content.
func (b *bench) makeTree() {
	for i := range 2000 {
		path := b.write(fmt.Sprintf("tree/%d/%d.txt", i%40, i), "%s", strings.Repeat(rand.Text(), 4+i*37%150))
		check(errors.Join(os.Chmod(path, 0o644), os.Chmod(filepath.Dir(path), 0o755)))
	}
	check(os.Chmod(filepath.Join(b.dir, "tree"), 0o755))
}

func (b *bench) checkTree(copied string) { b.checkCopy("tree", copied) }

// checkCopy stops the benchmark unless a copy has the content of one of the benchmark's folders.
func (b *bench) checkCopy(name, copied string) {
	if out, err := exec.Command("diff", "-r", filepath.Join(b.dir, name), copied).CombinedOutput(); err != nil {
		b.Fatal(fmt.Sprintf("%s differs: %.500s", copied, out))
	}
}

// moveAside renames an earlier copy instead of deleting it. After many deletes, ext4 is slow to create files, which
// would distort the next measurement.
func moveAside(path string) {
	if err := os.Rename(path, path+"."+rand.Text()); !errors.Is(err, os.ErrNotExist) {
		check(err)
	}
}

func (b *bench) farTree() {
	addresses, sshConfig := b.slowLinkHosts(1)
	remote := b.remoteFolder()
	b.makeTree()
	remoteTree := remote + "/tree"
	localTree := filepath.Join(b.dir, "got")
	rsync := []string{"rsync", "-rlpt", "-e", "ssh -F " + sshConfig}
	push := contender{name: "rsync -rlpt", args: append(slices.Clip(rsync), "tree/", addresses[0]+":"+remoteTree)}
	put := contender{name: "roster put", args: []string{b.roster, "put", "web-0", "tree/.", remoteTree}}
	sync := contender{name: "roster put --sync", args: append(slices.Clip(put.args), "--sync")}
	fromScratch := func(c contender, top, copied string) contender {
		c.before = func() { moveAside(top) }
		c.after = func() { b.checkTree(copied) }
		c.skipOtherBuild = true
		return c
	}
	b.compare("put: 2,000 files in 40 folders, 100 ms away",
		fromScratch(push, remoteTree, remoteTree),
		fromScratch(put, remoteTree, remoteTree),
		fromScratch(sync, remoteTree, remoteTree),
	)
	sync.expect = "^Copied 0 files"
	sync.count = 1
	sync.skipOtherBuild = true
	b.compare("the same, with nothing changed", push, sync)
	pull := contender{name: "rsync -rlpt", args: append(slices.Clip(rsync), addresses[0]+":"+remoteTree+"/", localTree)}
	get := contender{
		name: "roster get --sync",
		args: []string{b.roster, "get", "web-0", remoteTree, localTree, "--sync"},
	}
	b.compare("get: that tree",
		fromScratch(pull, localTree, localTree),
		fromScratch(get, localTree, localTree+"/web-0/tree"),
	)
}

// farChanged syncs a tree in which every file has changed.
func (b *bench) farChanged() {
	addresses, sshConfig := b.slowLinkHosts(1)
	remoteTree := b.remoteFolder() + "/tree"
	rsync := []string{"rsync", "-rlptAX", "-e", "ssh -F " + sshConfig, "tree/", addresses[0] + ":" + remoteTree}
	contenders := []contender{
		{name: "rsync -rlptAX --fsync", args: append(slices.Clip(rsync), "--fsync")},
		{name: "rsync -rlptAX", args: rsync},
		{name: "roster put --sync", args: []string{b.roster, "put", "web-0", "tree/.", remoteTree, "--sync"}},
	}
	for i := range contenders {
		contenders[i].before = b.makeTree
		contenders[i].after = func() { b.checkTree(remoteTree) }
	}
	b.measure(contenders[0])
	b.compare("put: 2,000 changed files in 40 folders, 100 ms away", contenders...)

	// roster has to copy such an attribute file by file.
	for i := range contenders {
		contenders[i].before = func() {
			b.makeTree()
			tag := []string{"-type", "f", "-exec", "setfattr", "-n", "user.tag", "-v", "1", "{}", "+"}
			check(b.command(nil, append([]string{"find", "tree", remoteTree}, tag...)...).Run())
		}
	}
	b.compare("the same, with an extended attribute on every file", contenders[0], contenders[2])
}

func (b *bench) farFleet() {
	const n = 50
	// The hosts share one user, so this gives each a folder of its own, named for its address.
	homes := b.remoteFolder()
	forceCommand := `ForceCommand set -- $SSH_CONNECTION; mkdir -p ` + homes + `/$3; cd ` + homes + `/$3; ` +
		`case $SSH_ORIGINAL_COMMAND in internal-sftp*) exec /usr/lib/openssh/sftp-server;; ` +
		`*) exec $SSH_ORIGINAL_COMMAND;; esac`
	addresses, sshConfig := b.slowLinkHosts(n, forceCommand)
	b.makeTree()
	list := b.write("hosts", "%s\n", strings.Join(addresses, "\n"))
	contenders := []contender{
		{name: "parallel-rsync", args: []string{
			"parallel-rsync", "-h", list, "-p", fmt.Sprint(n), "-t", "0",
			"-r", "-x", "-lpt", "-S", "-F " + sshConfig, "tree/", "tree",
		}},
		{name: "roster put --sync", args: []string{b.roster, "put", "*", "tree/.", "tree", "--sync"}},
	}
	for i := range contenders {
		contenders[i].skipOtherBuild = true
		contenders[i].after = func() {
			for _, address := range addresses {
				b.checkTree(filepath.Join(homes, address, "tree"))
				check(os.RemoveAll(filepath.Join(homes, address, "tree")))
			}
		}
	}
	b.compare("put: that tree to 50 OpenSSH hosts, 100 ms away", contenders...)
}
