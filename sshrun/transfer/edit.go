package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/cloudroster/roster/sshrun"
)

// An Edit writes or removes one file.
//
// A file is written atomically, and its missing folders are made. An existing file keeps its owner and, as far as the
// host's tools allow, its ACL and extended attributes. A note on the connection reports what could not be kept.
type Edit struct {
	// File comes from [Files.Find], or from [Files.FindEntry] if Remove is set.
	File   *File
	Remove bool

	Content []byte
	// Mode, if set, is the file's mode. Otherwise an existing file keeps its mode, and a new file gets NewMode.
	Mode    *fs.FileMode
	NewMode fs.FileMode
	// Owner and Group are names or numeric ids, or "".
	Owner, Group string
	// Validate, if set, returns a command for the login shell that must pass before the new file is put in place.
	// tempPath is in the file's folder, and has the file's extension.
	Validate func(tempPath string) string

	// Done, if set, is called once the edit has been made, and before any output of a later edit.
	Done func()
}

// EditOptions apply to all the edits of one call.
type EditOptions struct {
	// As is for the commands on the host. It must name the same user as in the call of [Open].
	As sshrun.As
	// Stdout and Stderr receive the output of those commands.
	Stdout, Stderr io.Writer
	// BeforeCommit, if set, is called just before the first n edits are made. If it fails, none is made.
	BeforeCommit func(n int) error
}

// Edited says how far a call of [Files.Edit] came.
type Edited struct {
	// Done is the number of edits that were made.
	Done int
	// InDoubt is the number of the following edits that may have been made too, as when the connection has dropped.
	InDoubt int
}

// Edit makes edits in order, and stops at the first that fails. It uploads all the files at once, and then one script
// on the host validates and commits consecutive files. No edit's file may affect a later one: see [File.Affects].
//
// Edit may also stop early with no error, after making at least one edit. The caller then looks up the remaining files
// again, and continues. So an edit that cannot be staged fails only once every edit before it has been made.
//
// Like [Files.Upload], it may call [sshrun.Conn.KeepSpareSession].
func (f *Files) Edit(ctx context.Context, edits []Edit, o EditOptions) (Edited, error) {
	defer beginCopy()()
	e := &editor{files: f, options: o}
	for _, edit := range edits {
		e.edits = append(e.edits, stagedEdit{Edit: edit, replacement: f.replacementFor(edit)})
	}
	defer e.undoStaging(ctx)
	if err := e.prepare(ctx); err != nil {
		return Edited{}, err
	}
	if o.BeforeCommit != nil {
		if err := o.BeforeCommit(len(e.edits)); err != nil {
			return Edited{}, err
		}
	}
	err := e.commit(ctx)
	return e.result, err
}

// An editor holds the state of one call of [Files.Edit].
type editor struct {
	files   *Files
	options EditOptions
	edits   []stagedEdit
	result  Edited
	// madeFolders are the folders that did not exist before.
	madeFolders []*remotePath
}

// A stagedEdit is an edit with its temporary file.
type stagedEdit struct {
	Edit
	// replacement is nil for a removal.
	replacement *replacement
}

func (f *Files) replacementFor(e Edit) *replacement {
	if e.Remove {
		return nil
	}
	r := &replacement{
		files:   f,
		counter: new(copyCounter),
		path:    e.File.path,
		content: func() io.Reader { return bytes.NewReader(e.Content) },
		size:    int64(len(e.Content)),
		mode:    e.NewMode,
		old:     e.File.Info,
	}
	switch {
	case e.Mode != nil:
		r.mode = *e.Mode
	case r.old != nil:
		r.mode = r.old.Mode() & ModeBits
		r.keepsOldMode = true
	}
	return r
}

func (e *editor) replacements() (batch []*replacement) {
	for _, edit := range e.edits {
		if edit.replacement != nil {
			batch = append(batch, edit.replacement)
		}
	}
	return batch
}

// prepare stages the files. If one fails, it starts again with only the edits before that one.
// The first edit gets a try by itself, because the others may have used up the disk.
func (e *editor) prepare(ctx context.Context) error {
	for {
		err := e.makeParents(ctx)
		if err == nil {
			err = e.files.prepare(ctx, e.replacements())
		}
		failure, hasCulprit := errors.AsType[replacementError](err)
		if !hasCulprit {
			return err
		}
		n := slices.IndexFunc(e.edits, func(edit stagedEdit) bool { return edit.replacement == failure.culprit })
		if len(e.edits) == 1 {
			return err
		}
		e.undoStaging(ctx)
		e.edits = e.edits[:max(n, 1)]
	}
}

// undoStaging removes what was made for edits that were not committed.
func (e *editor) undoStaging(ctx context.Context) {
	uncommitted := slices.DeleteFunc(e.replacements(), func(r *replacement) bool { return r.isCommitted })
	e.files.discard(ctx, uncommitted)
	if len(uncommitted) > 0 {
		e.removeEmptyParents(ctx)
	}
}
