package connect

import (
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
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// sshConfig reads ~/.ssh/config by running "ssh -G", because no library handles Match and Include as ssh does.
type sshConfig struct {
	command []string // nil if there is no config to read
	// defaults are the lines that ssh prints with no config. They differ between versions.
	defaults []string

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
	s.use(file)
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

// use makes later look-ups read a file. It does nothing the second time.
func (s *sshConfig) use(file string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.command != nil {
		return
	}
	s.cache = map[sshQuery][]string{}
	s.command = []string{"ssh", "-G"}
	// ssh finds the home folder in the user database, but roster uses $HOME. If they differ, name the file.
	if u, err := user.Current(); err != nil || filepath.Join(u.HomeDir, ".ssh", "config") != file {
		s.command = append(s.command, "-F", file)
	}
}

// lookUp returns the options that the config sets for a host, and its name, user and port, as "name value" lines.
func (s *sshConfig) lookUp(ctx context.Context, q sshQuery) ([]string, error) {
	s.mu.Lock()
	options, cached := s.cache[q]
	args := slices.Clone(s.command)
	s.mu.Unlock()
	if cached || args == nil {
		return options, nil
	}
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.defaults == nil {
		out, _ := runSSH(ctx, "ssh", "-G", "-F", os.DevNull, "host") // if this fails, every option counts as set
		s.defaults = strings.Split(string(out), "\n")
	}
	options = withoutDefaults(strings.Split(string(out), "\n"), s.defaults)
	s.cache[q] = options
	return options, nil
}

// runSSH runs ssh -G. It has a time limit because a "Match exec" in the config may hang.
func runSSH(ctx context.Context, args ...string) ([]byte, error) {
	return program.Program{Args: args, Timeout: 30 * time.Second}.Output(ctx, 1<<20)
}

// withoutDefaults returns the lines of each key whose lines are not just its defaults.
func withoutDefaults(lines, defaults []string) (changed []string) {
	keyOf := func(line string) string {
		key, _, _ := strings.Cut(line, " ")
		return key
	}
	byKey := func(lines []string) map[string]string {
		joined := map[string]string{}
		for _, line := range lines {
			joined[keyOf(line)] += line + "\n"
		}
		return joined
	}
	actual, usual := byKey(lines), byKey(defaults)
	for _, line := range lines {
		key := keyOf(line)
		alwaysCounts := key == "hostname" || key == "user" || key == "port" || key == "globalknownhostsfile"
		if line != "" && (alwaysCounts || actual[key] != usual[key]) {
			changed = append(changed, strings.Clone(line))
		}
	}
	return changed
}

// optionsFor returns the options that the config sets for an endpoint.
func (s *sshConfig) optionsFor(ctx context.Context, e *endpoint) (sshOptions, error) {
	q := sshQuery{host: e.target.Address, port: e.target.Port}
	if len(e.target.Users) > 0 {
		q.user = e.target.Users[0]
	}
	lines, err := s.lookUp(ctx, q)
	return parseOptions(lines, true), err
}

// applyRoute gives the endpoint the route in ~/.ssh/config, unless roster's config sets one.
func (e *endpoint) applyRoute() error {
	if e.routeIsSet {
		return nil
	}
	for _, o := range e.options {
		if !o.fromSSH || o.key != "proxyjump" && o.key != "proxycommand" {
			continue
		}
		if o.key == "proxyjump" {
			o.value = sshopt.Expand(o.value, e.routeTokens(e.target.Users[0]))
		}
		route, _, err := sshopt.TakeRoute([]string{o.key + "=" + o.value})
		if err == nil {
			e.route = *route
		}
		return err
	}
	return nil
}

// suggestRoute adds to the error of a direct connection that failed, if the config has a route that would be tried by ssh.
func (s *sshConfig) suggestRoute(ctx context.Context, address string, err error) error {
	if reason := sshrun.ResultOf(err).Reason; reason != sshrun.ReasonConnect && reason != sshrun.ReasonDNS {
		return err
	}
	lines, _ := s.lookUp(ctx, sshQuery{host: address}) // with no answer, there is nothing to suggest
	if route, _, _ := sshopt.TakeRoute(lines); route == nil || route.Direct() {
		return err
	}
	return fmt.Errorf("%w; %w", err, cause.ErrRoutedBySSHConfig)
}
