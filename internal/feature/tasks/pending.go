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
	readPendingScript    = shscript.Load(scripts, "scripts/pending_read.sh")
	replacePendingScript = shscript.Load(scripts, "scripts/pending_replace.sh")
)

// pendingDir is the folder of the records on a host, for use in messages. The scripts have the same path.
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

// runAsEachUser runs a script as each of p.users. The script needs to succeed for only one user,
// because a service account often has no writable home folder.
func (p *pendingHandlers) runAsEachUser(ctx context.Context, script string, stdout io.Writer) error {
	var failures []error
	for _, as := range p.users {
		stderr := capped.Buffer{Limit: 500}
		err := p.conn.Run(ctx, sshrun.Command{Line: script, Sh: true, As: as, Stdout: stdout, Stderr: &stderr})
		if err == nil {
			continue
		}
		if sshrun.ResultOf(err).Status != sshrun.Failed {
			return err
		}
		message := strings.Join(strings.Fields(string(stderr.Bytes)), " ")
		failures = append(failures, fmt.Errorf("%w: %s", err, message))
	}
	if len(failures) < len(p.users) {
		return nil
	}
	return fmt.Errorf("pending handlers cannot be kept in %s: %w", pendingDir, failures[0])
}

// read loads the host's records.
func (p *pendingHandlers) read(ctx context.Context) error {
	out := capped.Buffer{Limit: 1 << 20}
	if err := p.runAsEachUser(ctx, shscript.WithArgs(readPendingScript, p.prefix), &out); err != nil {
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

// add writes each new record, and then removes any older records for the same handlers.
func (p *pendingHandlers) add(ctx context.Context, records []*pendingRecord) error {
	for _, r := range records {
		isSuperseded := func(old *pendingRecord) bool {
			return r.handlers != nil && old.Task == r.Task && slices.Equal(old.handlers, r.handlers)
		}
		if err := p.replace(ctx, r, isSuperseded); err != nil {
			return err
		}
	}
	return nil
}

// markDone clears a pending handler after it has succeeded. A record is removed once all its handlers have succeeded.
func (p *pendingHandlers) markDone(ctx context.Context, handler *step) error {
	done := map[*pendingRecord]bool{}
	for _, r := range p.records {
		if i := slices.Index(r.handlers, handler); i >= 0 {
			r.handlers = slices.Delete(r.handlers, i, i+1)
			done[r] = len(r.handlers) == 0
		}
	}
	return p.replace(ctx, nil, func(r *pendingRecord) bool { return done[r] })
}

// replace writes the record added, if it is not nil, and removes the obsolete records, in one command.
func (p *pendingHandlers) replace(ctx context.Context, added *pendingRecord, isObsolete func(*pendingRecord) bool) error {
	var addedName, addedContent string
	if added != nil {
		content, err := record.Encode(added)
		if err != nil {
			return err
		}
		added.fileName = p.prefix + rand.Text()[:12]
		addedName = added.fileName
		addedContent = string(content)
	}
	var obsoleteNames []string
	for _, r := range p.records {
		if isObsolete(r) {
			obsoleteNames = append(obsoleteNames, r.fileName)
		}
	}
	hasChanges := added != nil || len(obsoleteNames) > 0
	if hasChanges && !p.dryRun {
		args := append([]string{addedName, addedContent}, obsoleteNames...)
		if err := p.runAsEachUser(ctx, shscript.WithArgs(replacePendingScript, args...), io.Discard); err != nil {
			return err
		}
	}
	p.records = slices.DeleteFunc(p.records, isObsolete)
	if added != nil {
		p.records = append(p.records, added)
	}
	return nil
}
