package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// This file has the built-in kinds of work: command, put and get.

func prepareCommand(_ *Fleet, p *Prepared) error {
	if command := p.Spec.Work.CommandOrZero(); !command.IsEmpty() {
		p.Work = commandWork(command, p.Input)
	}
	return nil
}

func commandWork(command spec.Command, input spec.Input) Work {
	return func(ctx context.Context, s *Session) error {
		cmd := s.newCommand(command.Line, input.Env)
		if input.Stdin != nil {
			cmd.Stdin = input.Stdin()
		}
		if command.Durable {
			return s.RunDurably(ctx, cmd, command.Script)
		}
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		if command.Script != nil {
			return conn.RunScript(ctx, command.Script, cmd)
		}
		return conn.Run(ctx, cmd)
	}
}

func preparePut(f *Fleet, p *Prepared) error {
	put := p.Spec.Work.Put
	options, err := copyOptions(put.Copy)
	if err != nil {
		return err
	}
	if put.Delete && !put.Sync {
		return errors.New("--delete needs --sync")
	}
	local := p.Spec.Local(put.From)
	upload, err := transfer.ListUpload(local, transfer.UploadOptions{CopyOptions: options, Delete: put.Delete})
	if err != nil {
		return err
	}
	if err := upload.CheckDestination(put.To); err != nil {
		return err
	}
	absolute, err := filepath.Abs(local)
	if err != nil {
		return err
	}
	p.LocalFiles = upload.Digest()
	if p.Spec.ByContent {
		if p.LocalFiles, err = upload.ContentDigest(); err != nil {
			return err
		}
	}
	history := f.newCopyHistory(absolute, put.To)
	p.setTransferWork(func(ctx context.Context, s *Session, files *transfer.Files) error {
		files.Destination = history.destinationFor(s)
		if put.Check {
			changes, err := files.Changes(ctx, upload, put.To)
			for _, change := range changes {
				fmt.Fprintf(s.Stdout, "would %s %s\n", change.Action, escape.Line(change.Path))
			}
			s.WouldChange = len(changes) > 0
			return err
		}
		copied, err := files.Upload(ctx, upload, put.To)
		s.Copied = &copied
		return err
	})
	if then := p.Spec.Work.CommandOrZero(); !then.IsEmpty() && !put.Check {
		p.Work = copyThen(p.Work, commandWork(then, p.Input))
	}
	return nil
}

// copyThen returns work that does a copy and then a command, within one time limit.
func copyThen(copyFiles, command Work) Work {
	return func(ctx context.Context, s *Session) error {
		ctx, cancel := s.WithTimeout(ctx)
		defer cancel()
		if !s.hasStartedDurably() {
			if err := copyFiles(ctx, s); err != nil {
				return err
			}
		}
		return command(ctx, s)
	}
}

func prepareGet(_ *Fleet, p *Prepared) error {
	get := p.Spec.Work.Get
	options, err := copyOptions(get.Copy)
	local := p.Spec.Local(get.To)
	p.setTransferWork(func(ctx context.Context, s *Session, files *transfer.Files) error {
		hostDir := filepath.Join(local, escape.FileName(s.Host.Name, 0))
		if err := os.Chmod(hostDir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		copied, err := files.Download(ctx, get.From, hostDir, options)
		s.Copied = &copied
		return err
	})
	return err
}

func copyOptions(c spec.Copy) (options transfer.CopyOptions, err error) {
	if c.From == "" || c.To == "" {
		return options, errors.New("a path is empty")
	}
	if c.Checksum && !c.Sync {
		return options, errors.New("--checksum needs --sync; without it, every file is copied")
	}
	options = transfer.CopyOptions{Sync: c.Sync, Checksum: c.Checksum, Exclude: c.Exclude}
	if c.Mode != "" {
		options.Mode, err = units.FileMode(c.Mode)
	}
	return options, cmp.Or(err, options.Check())
}

// setTransferWork sets p.Work to a function that opens a file transfer to the host, and calls do with it.
func (p *Prepared) setTransferWork(do func(context.Context, *Session, *transfer.Files) error) {
	p.Needs.OpenFiles = 3
	p.Work = func(ctx context.Context, s *Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		files, err := transfer.Open(ctx, conn, s.As)
		if err != nil {
			return err
		}
		files.Progress = s.onCopied
		return do(ctx, s, files)
	}
}
