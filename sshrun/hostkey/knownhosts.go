package hostkey

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/cloudroster/roster/internal/base/sshargs"
	"github.com/cloudroster/roster/sshrun/internal/fileversion"
)

// KnownHosts is a set of OpenSSH known_hosts files, which are never written. Nil is an empty set.
// They are read once, except that a key which is revoked later is refused from then on.
//
// The lines are indexed, because x/crypto's reader goes through all of them for each host.
type KnownHosts struct {
	revocations revocations
	// patterns are the lines that must be tried for every host: lines with wildcards, and certificate authorities.
	patterns []knownLine
	hashed   hashedLines

	mu sync.Mutex
	// byName holds the keys of lines with plain names. A hashed line is added once a search has matched its name.
	byName map[string][]ssh.PublicKey
}

type knownLine struct {
	hosts     string
	key       ssh.PublicKey
	authority bool
}

// LoadKnownHosts reads the files. Like ssh, it skips missing files and lines that it cannot parse.
func LoadKnownHosts(files ...string) (*KnownHosts, error) {
	k := &KnownHosts{byName: map[string][]ssh.PublicKey{}}
	k.revocations = revocations{files: files, versions: make([]fileversion.Version, len(files)), keys: map[string]bool{}}
	for i, file := range files {
		k.revocations.versions[i] = fileversion.Of(file)
		content, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(content)) {
			k.addLine(strings.Fields(line))
		}
	}
	return k, nil
}

// addLine takes the fields of [@MARKER] HOSTS TYPE KEY [COMMENT].
func (k *KnownHosts) addLine(fields []string) {
	marker := ""
	if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
		marker = fields[0]
		fields = fields[1:]
	}
	if len(fields) < 3 || strings.HasPrefix(fields[0], "#") {
		return
	}
	hosts := fields[0]
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(fields[1] + " " + fields[2]))
	switch {
	case err != nil:
	case marker == "@revoked":
		k.revocations.keys[string(key.Marshal())] = true
	case marker == "@cert-authority":
		k.patterns = append(k.patterns, knownLine{hosts: hosts, key: key, authority: true})
	case marker != "":
	case strings.HasPrefix(hosts, hashPrefix):
		k.hashed.add(hosts, key)
	case strings.ContainsAny(hosts, "*?!"):
		k.patterns = append(k.patterns, knownLine{hosts: hosts, key: key})
	default:
		for name := range strings.SplitSeq(hosts, ",") {
			k.addKey(knownhosts.Normalize(strings.ToLower(name)), key)
		}
	}
}

func (k *KnownHosts) addKey(name string, key ssh.PublicKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.byName[name] = append(k.byName[name], key)
}

// knownName spells a host as known_hosts does: in lower case, and as [HOST]:PORT unless the port is 22.
func knownName(host string, port int) string {
	return knownhosts.Normalize(net.JoinHostPort(strings.ToLower(host), strconv.Itoa(port)))
}

// lookup returns the keys and the certificate authorities listed under a name.
// It includes a hashed line only if searchByName or searchByKey has already matched it.
func (k *KnownHosts) lookup(name string) (keys, authorities []ssh.PublicKey) {
	k.mu.Lock()
	keys = slices.Clone(k.byName[name])
	k.mu.Unlock()
	for _, line := range k.patterns {
		switch {
		case !line.matches(name):
		case line.authority:
			authorities = append(authorities, line.key)
		default:
			keys = append(keys, line.key)
		}
	}
	return keys, authorities
}

func (l knownLine) matches(name string) (listed bool) {
	if strings.HasPrefix(l.hosts, hashPrefix) {
		return parseHash(l.hosts).matches(name)
	}
	for pattern := range strings.SplitSeq(strings.ToLower(l.hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		matched := sshargs.Match(pattern, name)
		if matched && negated {
			return false
		}
		listed = listed || matched
	}
	return listed
}
