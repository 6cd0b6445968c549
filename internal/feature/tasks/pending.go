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

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed scripts
var scripts embed.FS

var pendingScript = shscript.Load(scripts, "scripts/pending.sh")

// pendingDir is the folder of the records on a host, for use in messages. The script has the same path.
const pendingDir = "~/.local/state/roster/pending"

// pendingHandlers tracks which handlers are pending on one host. The records are kept on the host itself,
// so that the next apply finds them from any checkout or machine.
//
// Each record is a file with a random name, and a handler removes only the records that were read before it started.
// If another apply changes the watched file meanwhile, it adds a record of its own, and the handler stays pending.
type pendingHandlers struct {
	conn *sshrun.Conn
	// users are the users whose home folders hold the records: the login user and, under sudo, the sudo user.
	// A retry finds the first copy with or without sudo, and a colleague who logs in as another user finds the second.
	users []sshrun.As
	// prefix starts the file name of each of this host's records, because hosts may share a home folder.
	prefix string
	// dryRun keeps changes in memory, and writes nothing to the host.
	dryRun  bool
	records []*pendingRecord
}

func newPendingHandlers(conn *sshrun.Conn, s *fleet.Session, dryRun bool) *pendingHandlers {
	loginUser := sshrun.As{Mark: s.As.Mark}
	users := []sshrun.As{loginUser}
	if s.As.Sudo && s.Host.User() != cmp.Or(s.As.SudoUser, "root") {
		users = append(users, s.As)
	}
	return &pendingHandlers{
		conn:   conn,
		users:  users,
		prefix: record.HostKey(s.Host.Identity()) + "-",
		dryRun: dryRun,
	}
}

// runAsEachUser runs calls of the functions in pending.sh as each of p.users. They need to succeed for only one user,
// because a service account often has no writable home folder.
func (p *pendingHandlers) runAsEachUser(ctx context.Context, calls [][]string, stdout io.Writer) error {
	var failures []error
	for _, as := range p.users {
		var stderr capped.Message
		sequence := sshrun.Sequence{Functions: pendingScript, As: as}
		for _, call := range calls {
			step := sshrun.Step{Line: shellescape.QuoteCommand(call), Stdout: stdout, Stderr: &stderr}
			sequence.Steps = append(sequence.Steps, step)
		}
		_, err := p.conn.RunSequence(ctx, sequence)
		if err == nil {
			continue
		}
		if sshrun.ResultOf(err).Status != sshrun.Failed {
			return err
		}
		if message := stderr.String(); message != "" {
			err = fmt.Errorf("%w: %s", err, message)
		}
		failures = append(failures, err)
	}
	if len(failures) < len(p.users) {
		return nil
	}
	return fmt.Errorf("pending handlers cannot be kept in %s: %w", pendingDir, failures[0])
}

// read loads the host's records.
func (p *pendingHandlers) read(ctx context.Context) error {
	out := capped.Buffer{Limit: 1 << 20}
	if err := p.runAsEachUser(ctx, [][]string{{"read_records", p.prefix}}, &out); err != nil {
		return err
	}
	for line := range strings.Lines(string(out.Bytes)) {
		fileName, content, _ := strings.Cut(strings.TrimSpace(line), " ")
		if content == "" { // another apply has just removed the file
			continue
		}
		readFromOtherUser := slices.ContainsFunc(p.records, func(r *pendingRecord) bool { return r.fileName == fileName })
		if readFromOtherUser {
			continue
		}
		r := &pendingRecord{fileName: fileName}
		if err := record.Decode(pendingDir+"/"+fileName, []byte(content), r); err != nil {
			return err
		}
		p.records = append(p.records, r)
	}
	return nil
}

// has reports whether a handler is pending.
func (p *pendingHandlers) has(handler *step) bool {
	return slices.ContainsFunc(p.records, func(r *pendingRecord) bool { return slices.Contains(r.handlers, handler) })
}

// add writes new records, and then removes any older records for the same handlers.
func (p *pendingHandlers) add(ctx context.Context, added []*pendingRecord) error {
	return p.update(ctx, added, nil)
}

// markDone clears a pending handler after it has succeeded. A record is removed once all its handlers have succeeded.
func (p *pendingHandlers) markDone(ctx context.Context, handler *step) error {
	var done []*pendingRecord
	for _, r := range p.records {
		if i := slices.Index(r.handlers, handler); i >= 0 {
			r.handlers = slices.Delete(r.handlers, i, i+1)
			if len(r.handlers) == 0 {
				done = append(done, r)
			}
		}
	}
	return p.update(ctx, nil, done)
}

// update is like add, and also removes some records, in the same command.
func (p *pendingHandlers) update(ctx context.Context, added, removed []*pendingRecord) error {
	isObsolete := func(old *pendingRecord) bool {
		supersedes := func(r *pendingRecord) bool {
			return r.handlers != nil && old.Task == r.Task && slices.Equal(old.handlers, r.handlers)
		}
		return slices.Contains(removed, old) || slices.ContainsFunc(added, supersedes)
	}
	var calls [][]string
	for _, r := range added {
		content, err := record.Encode(r)
		if err != nil {
			return err
		}
		r.fileName = p.prefix + rand.Text()[:12]
		calls = append(calls, []string{"write_record", r.fileName, string(content)})
	}
	for _, r := range p.records {
		if isObsolete(r) {
			calls = append(calls, []string{"remove_record", r.fileName})
		}
	}
	if len(calls) > 0 && !p.dryRun {
		if err := p.runAsEachUser(ctx, calls, io.Discard); err != nil {
			return err
		}
	}
	p.records = append(slices.DeleteFunc(p.records, isObsolete), added...)
	return nil
}
