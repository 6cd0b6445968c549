package connect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/base/program"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
)

// sshConfig reads ~/.ssh/config by running "ssh -G", because no library handles Match and Include as ssh does.
type sshConfig struct {
	command     []string // nil if there is no config to read
	defaultKeys []string

	mu    sync.Mutex
	cache map[sshQuery][]string
}

type sshQuery struct {
	host, user string
	port       int
}

// prefetch fills the cache for the hosts, by running several ssh processes at once.
func (s *sshConfig) prefetch(ctx context.Context, hosts []*roster.Host) error {
	file := sshFile("config")
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return nil //nolint:nilerr // there is no config to read
	}
	ignoresConfig := func(h *roster.Host) bool { return !h.SSHConfig || h.Problem != "" }
	hosts = slices.DeleteFunc(slices.Clone(hosts), ignoresConfig)
	if _, err := exec.LookPath("ssh"); err != nil {
		if len(hosts) > 0 {
			return fmt.Errorf("%s may set the address or route of %s, and only ssh can read it; "+
				"install ssh, or set ssh_config: false", file, hosts[0].Name)
		}
		return nil
	}
	s.command = []string{"ssh", "-G"}
	if s.cache == nil {
		s.cache = map[sshQuery][]string{}
	}
	// ssh finds the home folder in the user database, but roster uses $HOME. If they differ, name the file.
	if u, err := user.Current(); err != nil || filepath.Join(u.HomeDir, ".ssh", "config") != file {
		s.command = append(s.command, "-F", file)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	for _, h := range hosts {
		group.Go(func() error {
			_, err := s.lookUp(ctx, sshQuery{host: h.Address, user: h.User(), port: h.Port})
			return err
		})
	}
	return group.Wait()
}

// lookUp returns the wantedOptions that ssh would use for a host, as "name value" lines.
func (s *sshConfig) lookUp(ctx context.Context, q sshQuery) ([]string, error) {
	s.mu.Lock()
	options, cached := s.cache[q]
	s.mu.Unlock()
	if cached {
		return options, nil
	}
	args := slices.Clone(s.command)
	if q.user != "" {
		args = append(args, "-l", q.user)
	}
	if q.port != 0 {
		args = append(args, "-p", strconv.Itoa(q.port))
	}
	out, err := runSSH(ctx, append(args, "--", q.host)...)
	if err != nil {
		return nil, fmt.Errorf("ssh -G %s: %w; fix ~/.ssh/config, or set ssh_config: false", q.host, err)
	}
	for line := range strings.Lines(string(out)) {
		if key, _, _ := strings.Cut(line, " "); slices.Contains(wantedOptions, key) {
			options = append(options, strings.Clone(strings.TrimSpace(line)))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache[q] = options
	return options, nil
}

// runSSH runs ssh -G. It has a time limit because a "Match exec" in the config may hang.
func runSSH(ctx context.Context, args ...string) ([]byte, error) {
	return program.Program{Args: args, Timeout: 30 * time.Second}.Output(ctx, 1<<20)
}

// wantedOptions are the options that roster takes from ~/.ssh/config.
var wantedOptions = []string{
	"hostname", "user", "port",
	"identityfile", "certificatefile", "identitiesonly", "identityagent", "forwardagent",
	"proxyjump", "proxycommand",
	"hostkeyalias", "stricthostkeychecking", "userknownhostsfile", "globalknownhostsfile",
}

// areDefaultKeys reports whether keys are the files that ssh -G prints when no IdentityFile is set.
// It asks ssh for that list, because the list differs between versions.
func (s *sshConfig) areDefaultKeys(ctx context.Context, keys []string) bool {
	if s.defaultKeys == nil {
		out, _ := runSSH(ctx, "ssh", "-G", "-F", os.DevNull, "host") // if this fails, the keys count as configured
		s.defaultKeys = []string{}
		for line := range strings.Lines(string(out)) {
			if key, ok := strings.CutPrefix(line, "identityfile "); ok {
				s.defaultKeys = append(s.defaultKeys, strings.TrimSpace(key))
			}
		}
	}
	return slices.Equal(keys, s.defaultKeys)
}

// applyTo fills in the settings that e leaves unset from ~/.ssh/config.
func (s *sshConfig) applyTo(ctx context.Context, e *endpoint) error {
	if s.command == nil {
		return nil
	}
	q := sshQuery{host: e.target.Address, port: e.target.Port}
	if len(e.target.Users) > 0 {
		q.user = e.target.Users[0]
	}
	options, err := s.lookUp(ctx, q)
	if err != nil {
		return err
	}
	route, options, err := sshopt.TakeRoute(options)
	if err != nil {
		return err
	}
	if route != nil && !e.routeIsSet {
		e.route = *route
	}
	var keys []string
	for _, option := range options {
		switch key, value, _ := sshopt.Cut(option); key {
		case "hostname":
			e.hostName = cmp.Or(e.hostName, value)
			e.target.Address = e.hostName
		case "port":
			e.target.Port, _ = strconv.Atoi(value)
		case "user":
			if len(e.target.Users) == 0 {
				e.target.Users = []string{value}
			}
		case "identityfile":
			keys = append(keys, value)
		default:
			e.applyOption(key, value, value)
		}
	}
	if s.areDefaultKeys(ctx, keys) {
		return nil
	}
	for _, key := range keys {
		path := e.expandPath(key)
		if _, err := os.Stat(path); err == nil {
			e.identity.Preferred = append(e.identity.Preferred, path)
		}
	}
	return nil
}
