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

// sshConfig asks ssh itself what ~/.ssh/config says, because no library reads Match and Include as it does.
type sshConfig struct {
	command     []string // nil if there is no config to read
	defaultKeys []string

	mu      sync.Mutex
	answers map[sshQuery][]string
}

type sshQuery struct {
	host, user string
	port       int
}

// prefetch runs ssh for several hosts at once.
func (s *sshConfig) prefetch(ctx context.Context, hosts []*roster.Host) error {
	file := sshFile("config")
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return nil //nolint:nilerr // no config, so nothing to fill from
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *roster.Host) bool { return !h.SSHConfig || h.Problem != "" })
	if _, err := exec.LookPath("ssh"); err != nil {
		if len(hosts) > 0 {
			return fmt.Errorf("%s may set the address or route of %s, and only ssh can read it; install ssh, or set ssh_config: false",
				file, hosts[0].Name)
		}
		return nil
	}
	s.command = []string{"ssh", "-G"}
	if s.answers == nil {
		s.answers = map[sshQuery][]string{}
	}
	// ssh takes the home folder from the user database, and everything else here from $HOME.
	if u, err := user.Current(); err != nil || filepath.Join(u.HomeDir, ".ssh", "config") != file {
		s.command = append(s.command, "-F", file)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	for _, h := range hosts {
		group.Go(func() error {
			_, err := s.ask(ctx, sshQuery{h.Address, h.User(), h.Port})
			return err
		})
	}
	return group.Wait()
}

func (s *sshConfig) ask(ctx context.Context, q sshQuery) ([]string, error) {
	s.mu.Lock()
	options, known := s.answers[q]
	s.mu.Unlock()
	if known {
		return options, nil
	}
	args := slices.Clone(s.command)
	if q.user != "" {
		args = append(args, "-l", q.user)
	}
	if q.port != 0 {
		args = append(args, "-p", strconv.Itoa(q.port))
	}
	out, err := askSSH(ctx, append(args, "--", q.host)...)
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
	s.answers[q] = options
	return options, nil
}

// askSSH runs ssh -G. It has a time limit because a "Match exec" in the config may hang.
func askSSH(ctx context.Context, args ...string) ([]byte, error) {
	return program.Program{Args: args, Timeout: 30 * time.Second}.Output(ctx, 1<<20)
}

var wantedOptions = []string{"hostname", "user", "port", "identityfile", "certificatefile", "identitiesonly", "identityagent", "forwardagent",
	"proxyjump", "proxycommand", "hostkeyalias", "stricthostkeychecking", "userknownhostsfile", "globalknownhostsfile"}

// isDefault reports whether keys are those that ssh -G prints when no IdentityFile
// is set, which differ between its versions.
func (s *sshConfig) isDefault(ctx context.Context, keys []string) bool {
	if s.defaultKeys == nil {
		out, _ := askSSH(ctx, "ssh", "-G", "-F", os.DevNull, "host") // if it fails, the keys count as set
		s.defaultKeys = []string{}
		for line := range strings.Lines(string(out)) {
			if key, ok := strings.CutPrefix(line, "identityfile "); ok {
				s.defaultKeys = append(s.defaultKeys, strings.TrimSpace(key))
			}
		}
	}
	return slices.Equal(keys, s.defaultKeys)
}

// fill sets what e leaves unset.
func (s *sshConfig) fill(ctx context.Context, e *endpoint) error {
	if s.command == nil {
		return nil
	}
	q := sshQuery{host: e.Address, port: e.Port}
	if len(e.Users) > 0 {
		q.user = e.Users[0]
	}
	options, err := s.ask(ctx, q)
	if err != nil {
		return err
	}
	route, options, err := sshopt.TakeRoute(options)
	if route != nil && !e.routeSet {
		e.route = *route
	}
	var keys []string
	for _, option := range options {
		switch key, value, _ := sshopt.Cut(option); key {
		case "hostname":
			e.hostName = cmp.Or(e.hostName, value)
			e.Address = e.hostName
		case "port":
			e.Port, _ = strconv.Atoi(value)
		case "user":
			if len(e.Users) == 0 {
				e.Users = []string{value}
			}
		case "identityfile":
			keys = append(keys, value)
		default:
			e.applyOption(key, value, value)
		}
	}
	if s.isDefault(ctx, keys) {
		return err
	}
	for _, key := range keys {
		if _, err := os.Stat(e.path(key)); err == nil {
			e.identity.Preferred = append(e.identity.Preferred, e.path(key))
		}
	}
	return err
}
