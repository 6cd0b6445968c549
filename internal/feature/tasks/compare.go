package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cloudroster/roster/sshrun/transfer"
)

const (
	maxDiffSize = 1 << 20
	// These bound the files that are compared at once, by their number and by their content.
	maxAhead, maxAheadSize = 64, 4 << 20
)

// A lookahead holds comparisons that were made before their steps' turn. Most files have not
// changed, and reading many at once costs the round trips of one.
type lookahead struct {
	made map[*Action]*comparison
	// reach is how many files to compare next. It drops to 1 after each command or change, and then grows again,
	// so that a host where everything changes is not read over and over.
	reach int
}

// forget must be called before anything that may change the host.
func (l *lookahead) forget() { *l = lookahead{reach: 1} }

// A comparison says how a remote file differs from its step.
type comparison struct {
	*Action
	exists bool
	// These are lines of text, or "".
	mode, owners, text string
	err                error
}

// differences describes how the remote file differs from the plan, or returns "".
func (a *applier) differences(ctx context.Context, action *Action) (string, error) {
	if a.ahead.made[action] == nil {
		if err := a.compareFrom(ctx, action); err != nil {
			return "", err
		}
	}
	c := a.ahead.made[action]
	return c.mode + c.owners + c.text, c.err
}

// compareFrom compares a step's file, and those of the steps that follow.
func (a *applier) compareFrom(ctx context.Context, first *Action) (err error) {
	if a.files == nil {
		a.files, err = transfer.Open(ctx, a.conn, a.session.As)
		if err != nil {
			return err
		}
	}
	var batch []*comparison
	size := 0
	for _, action := range a.plan.Actions[slices.Index(a.plan.Actions, first):] {
		if action.Path != "" && len(batch) < a.ahead.reach && size < maxAheadSize {
			batch = append(batch, &comparison{Action: action})
			size = size + len(action.content)
		}
	}
	a.ahead = lookahead{made: map[*Action]*comparison{}, reach: min(4*a.ahead.reach, maxAhead)}
	var reads sync.WaitGroup
	for _, c := range batch {
		a.ahead.made[c.Action] = c
		reads.Go(func() { c.err = a.compare(ctx, c) })
	}
	reads.Wait()
	return a.compareOwners(ctx, batch)
}

func (a *applier) compare(ctx context.Context, c *comparison) error {
	if c.step.absent {
		return a.compareAbsent(ctx, c)
	}
	old, info, err := a.files.Read(ctx, c.Path, int64(max(len(c.content), maxDiffSize))+1)
	if errors.Is(err, fs.ErrNotExist) {
		c.text = "the file does not exist\n" + a.diff(c.Action, nil, publicMode)
		return nil
	}
	if err != nil {
		return err
	}
	c.exists = true
	if mode := info.Mode() & transfer.ModeBits; c.step.mode != nil && mode != *c.step.mode {
		c.mode = fmt.Sprintf("the mode is %s, not %s\n", mode, *c.step.mode)
	}
	if !bytes.Equal(old, c.content) {
		c.text = a.diff(c.Action, old, info.Mode())
	}
	return nil
}

func (a *applier) compareAbsent(ctx context.Context, c *comparison) error {
	switch info, err := a.files.Lstat(ctx, c.Path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir(): // a slip in a path must not cost a whole tree
		return errors.New("it is a folder, and absent removes only a file or a link; use a run step")
	default:
		c.text = "the file exists\n"
	}
	return nil
}

func (a *applier) diff(action *Action, old []byte, oldMode fs.FileMode) string {
	isText := func(b []byte) bool { return len(b) <= maxDiffSize && utf8.Valid(b) && !bytes.Contains(b, []byte{0}) }
	// A file is taken for a secret if others may not read it, or could not if it were new.
	private := oldMode&action.newMode&0o004 == 0 || action.step.mode != nil && *action.step.mode&0o004 == 0
	if !a.check || private || !isText(old) || !isText(action.content) {
		return "the content differs\n"
	}
	return udiff.Unified(action.Path, action.Path, string(old), string(action.content))
}
