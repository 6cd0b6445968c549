package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed scripts
var scripts embed.FS

var (
	readScript    = shscript.Load(scripts, "scripts/pending_read.sh")
	replaceScript = shscript.Load(scripts, "scripts/pending_replace.sh")
)

// pendingHandlers are those of one host. Their markers are kept on the host itself,
// so that the next apply finds them from any checkout or machine.
//
// Each marker is a file with a random name, and a handler removes only those that were read before it started.
// If another apply changes the file meanwhile, it adds a marker of its own, and the handler stays pending.
type pendingHandlers struct {
	conn *sshrun.Conn
	// homes say in whose home folders the markers are: the login user's and, under sudo, the working user's.
	// The first is found by a retry with or without sudo, and the second by a colleague who logs in as another user.
	homes []sshrun.As
	// prefix starts the name of each of the host's markers. Hosts may share a home folder.
	prefix string
	// inMemory is set under --check, which writes nothing.
	inMemory bool
	markers  []*marker
}

// markerPath is the folder of the markers, for messages. The scripts have it too.
const markerPath = "~/.local/state/roster/pending"

func newPendingHandlers(conn *sshrun.Conn, s *fleet.Session, inMemory bool) *pendingHandlers {
	homes := []sshrun.As{{Mark: s.As.Mark}}
	if s.As.Sudo && s.Host.User() != cmp.Or(s.As.SudoUser, "root") {
		homes = append(homes, s.As)
	}
	return &pendingHandlers{conn: conn, homes: homes, prefix: record.HostKey(s.Host.Identity()) + "-", inMemory: inMemory}
}

// sh runs a script in each home. It may fail in one of them, because a service's account often has no home to write in.
func (p *pendingHandlers) sh(ctx context.Context, script string, stdout io.Writer) error {
	var failures []error
	for _, as := range p.homes {
		stderr := capped.Buffer{Limit: 500}
		err := p.conn.Run(ctx, sshrun.Command{Line: script, Sh: true, As: as, Stdout: stdout, Stderr: &stderr})
		if err != nil && sshrun.ResultOf(err).Status != sshrun.Failed {
			return err
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(string(stderr.Bytes)), " ")))
		}
	}
	if len(failures) < len(p.homes) {
		return nil
	}
	return fmt.Errorf("pending handlers cannot be kept in %s: %w", markerPath, failures[0])
}

// read loads the host's markers.
func (p *pendingHandlers) read(ctx context.Context) error {
	out := capped.Buffer{Limit: 1 << 20}
	if err := p.sh(ctx, shscript.WithArgs(readScript, p.prefix), &out); err != nil {
		return err
	}
	for line := range strings.Lines(string(out.Bytes)) {
		token, content, _ := strings.Cut(strings.TrimSpace(line), " ")
		if content == "" { // another apply has just removed it
			continue
		}
		if slices.ContainsFunc(p.markers, func(m *marker) bool { return m.token == token }) { // it is in both homes
			continue
		}
		m := &marker{token: token}
		if err := record.Decode(markerPath+"/"+token, []byte(content), m); err != nil {
			return err
		}
		p.markers = append(p.markers, m)
	}
	return nil
}

// has reports whether a handler is pending.
func (p *pendingHandlers) has(handler *step) bool {
	return slices.ContainsFunc(p.markers, func(m *marker) bool { return slices.Contains(m.handlers, handler) })
}

// add writes new markers, and then removes the older ones that say the same.
func (p *pendingHandlers) add(ctx context.Context, markers []*marker) error {
	for _, m := range markers {
		isSame := func(old *marker) bool {
			return old.Task == m.Task && slices.Equal(old.handlers, m.handlers) && m.handlers != nil
		}
		if err := p.replace(ctx, m, isSame); err != nil {
			return err
		}
	}
	return nil
}

// markDone clears a handler after it has passed.
func (p *pendingHandlers) markDone(ctx context.Context, handler *step) error {
	done := map[*marker]bool{}
	for _, m := range p.markers {
		if i := slices.Index(m.handlers, handler); i >= 0 {
			m.handlers = slices.Delete(m.handlers, i, i+1)
			done[m] = len(m.handlers) == 0
		}
	}
	return p.replace(ctx, nil, func(m *marker) bool { return done[m] })
}

// replace writes a marker, unless that is nil, and removes those that pass a test, in one command.
func (p *pendingHandlers) replace(ctx context.Context, added *marker, isObsolete func(*marker) bool) error {
	args := []string{"", ""}
	if added != nil {
		content, err := record.Encode(added)
		if err != nil {
			return err
		}
		added.token = p.prefix + rand.Text()[:12]
		args = []string{added.token, string(content)}
	}
	for _, m := range p.markers {
		if isObsolete(m) {
			args = append(args, m.token)
		}
	}
	if (added != nil || len(args) > 2) && !p.inMemory {
		if err := p.sh(ctx, shscript.WithArgs(replaceScript, args...), io.Discard); err != nil {
			return err
		}
	}
	p.markers = slices.DeleteFunc(p.markers, isObsolete)
	if added != nil {
		p.markers = append(p.markers, added)
	}
	return nil
}
