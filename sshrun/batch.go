package sshrun

import (
	"context"
	"sync"

	"github.com/pkg/sftp"
)

// A batch is files that are staged, and have not yet taken their places. One command sees to the attributes of them all.
type batch struct {
	*Files
	staged []*replacement
	size   int64
}

func (b *batch) add(ctx context.Context, remote string, c Content) error {
	r := &replacement{Files: b.Files, Content: c, path: fromHome(remote)}
	b.staged, b.size = append(b.staged, r), b.size+c.Size
	return b.do(ctx, func(client *sftp.Client) error { return r.stage(ctx, client) })
}

// full bounds the room that the temporary files take on the host.
func (b *batch) full() bool { return len(b.staged) >= 200 || b.size >= 16<<20 }

// commit puts each file in its place. Commands are run only between the uses of the SFTP server.
func (b *batch) commit(ctx context.Context) error {
	if err := b.keepAttributes(ctx); err != nil {
		return err
	}
	for ; len(b.staged) > 0; b.staged = b.staged[1:] {
		r := b.staged[0]
		if r.Prepare != nil {
			if err := r.Prepare(r.temporary); err != nil {
				return err
			}
		}
		if err := b.do(ctx, r.rename); err != nil {
			return err
		}
		for _, loss := range r.losses {
			b.conn.Note("%s: %s", r.path, loss)
		}
	}
	b.size = 0
	return nil
}

// discard removes the temporary files that are left, even if ctx has ended.
func (b *batch) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupGrace)
	defer cancel()
	var removals sync.WaitGroup
	defer removals.Wait()
	for _, r := range b.staged {
		if r.temporary != "" && !b.conn.dead() {
			removals.Go(func() { _ = b.do(ctx, func(client *sftp.Client) error { return client.Remove(r.temporary) }) })
		}
	}
}
