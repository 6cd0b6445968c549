package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cloudroster/roster/sshrun/transfer"
)

const (
	maxDiffSize = 1 << 20
	// These limit the number and total size of the files that are compared at once.
	maxReadAheadFiles = 256
	maxReadAheadBytes = 4 << 20
)

// A readAhead caches comparisons for file steps that have not been reached yet. Most files have not
// changed, and reading many files concurrently takes no more round trips than reading one.
type readAhead struct {
	comparisons map[*Action]*comparison
	// pastCommands is the size up to which the next batch reaches past run steps, which may be handlers with nothing
	// to do. It drops to 1 after each command or change, and then grows again, so that a host on which every step
	// changes something does not have the same files read repeatedly.
	pastCommands int
}

// invalidate discards the cached comparisons. It must be called before anything that may change the host.
func (r *readAhead) invalidate() { *r = readAhead{pastCommands: 1} }

// A comparison says how a remote file differs from what its action wants.
type comparison struct {
	action *Action
	file   *transfer.File
	// Each of these is one or more lines for the user, or "" if there is no difference of that kind.
	modeDiff, ownerDiff, contentDiff string
	err                              error
}

// differences describes how the remote file differs from the plan. It returns "" if the file is up to date.
func (c *comparison) differences() string { return c.modeDiff + c.ownerDiff + c.contentDiff }

// comparisonFor returns the comparison for the next action.
func (a *applier) comparisonFor(ctx context.Context, action *Action) (*comparison, error) {
	if a.readAhead.comparisons[action] == nil {
		if err := a.compareBatch(ctx); err != nil {
			return nil, err
		}
	}
	c := a.readAhead.comparisons[action]
	return c, c.err
}

// compareBatch fills a.readAhead with the comparisons for the next file actions.
func (a *applier) compareBatch(ctx context.Context) (err error) {
	if a.files == nil {
		a.files, err = transfer.Open(ctx, a.conn, a.session.As)
		if err != nil {
			return err
		}
	}
	var batch []*comparison
	limit := maxReadAheadFiles
	size := 0
	for _, action := range a.remaining() {
		switch {
		case !action.isFile():
			limit = min(limit, max(len(batch), a.readAhead.pastCommands))
		case len(batch) < limit && size < maxReadAheadBytes:
			batch = append(batch, &comparison{action: action})
			size += len(action.content)
		}
	}
	a.readAhead.pastCommands = min(4*a.readAhead.pastCommands, maxReadAheadFiles)
	a.readAhead.comparisons = map[*Action]*comparison{}
	var reads sync.WaitGroup
	for _, c := range batch {
		a.readAhead.comparisons[c.action] = c
		reads.Go(func() { c.err = a.compare(ctx, c) })
	}
	reads.Wait()
	return a.compareOwners(ctx, batch)
}

// compare fills in everything in c except ownerDiff.
func (a *applier) compare(ctx context.Context, c *comparison) (err error) {
	action := c.action
	if action.step.absent {
		return a.compareAbsent(ctx, c)
	}
	c.file, err = a.files.Find(ctx, action.Path)
	if err != nil {
		return err
	}
	info := c.file.Info
	if info == nil {
		c.contentDiff = "the file does not exist\n" + a.diff(action, nil, publicMode)
		return nil
	}
	limit := max(len(action.content), maxDiffSize) + 1 // the extra byte shows that the remote file is longer
	old, err := a.files.Read(ctx, c.file, limit)
	if err != nil {
		return err
	}
	if mode := info.Mode() & transfer.ModeBits; action.step.mode != nil && mode != *action.step.mode {
		c.modeDiff = fmt.Sprintf("the mode is %s, not %s\n", mode, *action.step.mode)
	}
	if !bytes.Equal(old, action.content) {
		c.contentDiff = a.diff(action, old, info.Mode())
	}
	return nil
}

func (a *applier) compareAbsent(ctx context.Context, c *comparison) (err error) {
	c.file, err = a.files.FindEntry(ctx, c.action.Path)
	switch {
	case err != nil:
		return err
	case c.file.Info == nil:
	case c.file.Info.IsDir(): // a typo in a path must not delete a whole tree
		return errors.New("it is a folder, and absent removes only a file or a link; use a run step")
	default:
		c.contentDiff = "the file exists\n"
	}
	return nil
}

// diff describes a change of content. It shows a unified diff only under --check, and only for text that is not secret.
// A file counts as secret unless its current mode, its mode if it were new, and the step's mode are all world-readable.
func (a *applier) diff(action *Action, old []byte, oldMode fs.FileMode) string {
	isPublic := isWorldReadable(oldMode) && isWorldReadable(action.newMode)
	if mode := action.step.mode; mode != nil && !isWorldReadable(*mode) {
		isPublic = false
	}
	if !a.dryRun || !isPublic || !isDiffable(old) || !isDiffable(action.content) {
		return "the content differs\n"
	}
	return udiff.Unified(action.Path, action.Path, string(old), string(action.content))
}

func isWorldReadable(mode fs.FileMode) bool { return mode&0o004 != 0 }

// isDiffable reports whether content is text, and is small enough to show in a diff.
func isDiffable(content []byte) bool {
	return len(content) <= maxDiffSize && utf8.Valid(content) && !bytes.Contains(content, []byte{0})
}
