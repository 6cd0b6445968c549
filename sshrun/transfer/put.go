package transfer

import (
	"context"
	"slices"

	"github.com/pkg/sftp"
)

// Upload copies u to remote, or into it if that is a folder, as scp does. Each file is replaced as by [Files.Write].
func (f *Files) Upload(ctx context.Context, u *Upload, remote string) (Copied, error) {
	defer beginCopy()()
	s := &sender{survey: survey{Files: f, upload: u}}
	err := s.run(ctx, remote)
	return s.tally.Copied, err
}

// leavesAtOnce bounds what is known of one host's files at a time.
const leavesAtOnce = 10_000

// A sender is one host's part of an upload.
type sender struct {
	survey
	tally tally
	// blocked are the places that need room.
	blocked []*place
}

func (s *sender) run(ctx context.Context, remote string) error {
	err := s.do(ctx, func(client *sftp.Client) error {
		if err := s.locate(ctx, client, remote); err != nil {
			return err
		}
		if s.topNamed && s.upload.isNamedFolder() && s.Destination != nil {
			if err := s.Destination.Record(); err != nil {
				return err
			}
		}
		return s.makeFolders(ctx, client)
	})
	if err != nil {
		return err
	}
	if s.topIsNew && s.upload.options.Sync && s.upload.isNamedFolder() {
		s.conn.Note("%s was made. The same copy would now go inside it; to keep it in sync, end the local path with /.", s.top)
	}
	for leaves := range slices.Chunk(s.upload.leaves, leavesAtOnce) {
		if err := s.send(ctx, leaves); err != nil {
			return err
		}
	}
	if s.upload.options.Delete {
		if err := s.deleteExtras(ctx); err != nil {
			return err
		}
	}
	return s.do(ctx, func(client *sftp.Client) error { return s.finishFolders(ctx, client) })
}

// send brings some of the files and links in line.
func (s *sender) send(ctx context.Context, leaves []*localEntry) error {
	var replaced []*place
	err := s.do(ctx, func(client *sftp.Client) error {
		places, err := s.lookAt(ctx, client, leaves)
		if err != nil {
			return err
		}
		s.blocked = append(s.blocked, only(places, func(p *place) bool { return p.need == needsRoom })...)
		replaced = only(places, hasAttributes)
		if err := s.openParents(ctx, client, only(places, func(p *place) bool { return p.need != needsMode })); err != nil {
			return err
		}
		rest := only(places, func(p *place) bool { return p.need != needsRoom && !hasAttributes(p) })
		return eachWeighed(ctx, rest, placeWeight, func(ctx context.Context, p *place) error { return s.settle(ctx, client, p) })
	})
	for err == nil && len(replaced) > 0 {
		n := batchLength(replaced)
		err = s.replace(ctx, s.replacements(replaced[:n]), nil)
		replaced = replaced[n:]
	}
	return err
}

// hasAttributes reports whether one file takes another's place.
// That needs a command, to carry over what SFTP cannot see.
func hasAttributes(p *place) bool {
	return p.need == needsContent && p.local.link == "" && p.old != nil && p.old.Mode().IsRegular()
}

func placeWeight(p *place) int {
	if p.need == needsMode {
		return 1
	}
	return fileWeight(p.local.size())
}

// batchLength bounds the room that temporary files take on the host.
func batchLength(places []*place) (n int) {
	for size := int64(0); n < min(len(places), 2*mostHandles) && size < 64<<20; n++ {
		size += places[n].local.size()
	}
	return n
}

// settle does all that a place needs, where SFTP alone can.
func (s *sender) settle(ctx context.Context, client *sftp.Client, p *place) error {
	if p.need == needsMode {
		return pathError(p.path, client.Chmod(p.path, s.modeOf(p)))
	}
	r := s.replacementFor(p)
	defer r.discard(client)
	if err := r.stage(ctx, client); err != nil {
		return err
	}
	return r.rename(client)
}

func (s *sender) replacements(places []*place) []*replacement {
	all := make([]*replacement, len(places))
	for i, p := range places {
		all[i] = s.replacementFor(p)
	}
	return all
}

func (s *sender) replacementFor(p *place) *replacement {
	r := &replacement{
		Files: s.Files, path: p.path, mode: s.modeOf(p), link: p.local.link,
		content: p.local.reader, size: p.local.size(), sparse: p.local.sparse(), tally: &s.tally,
	}
	if hasAttributes(p) {
		r.old = p.old
	}
	if !s.modeIsGiven(p) {
		r.keepsMode = r.old != nil
		r.underUmask = r.old == nil
	}
	if s.upload.options.Sync {
		r.time = p.local.info.ModTime()
	}
	return r
}
