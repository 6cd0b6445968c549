package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pkg/sftp"
)

// serveSFTP serves dir as both the root and the home directory. No path or symbolic link can escape from dir.
func serveSFTP(channel io.ReadWriteCloser, dir string) {
	defer channel.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	files := rootedFiles{root}
	handlers := sftp.Handlers{
		FileGet:  files,
		FilePut:  files,
		FileCmd:  files,
		FileList: files,
	}
	_ = sftp.NewRequestServer(channel, handlers).Serve()
}

type rootedFiles struct{ root *os.Root }

func relativeToRoot(p string) string { return path.Join(".", path.Clean("/"+p)) }

func (f rootedFiles) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	return f.root.Open(relativeToRoot(r.Filepath))
}

func (f rootedFiles) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	return f.root.OpenFile(relativeToRoot(r.Filepath), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
}

func (f rootedFiles) Filecmd(r *sftp.Request) error {
	name := relativeToRoot(r.Filepath)
	switch r.Method {
	case "Setstat":
		return f.setAttributes(name, r.AttrFlags(), r.Attributes())
	case "Symlink":
		return f.root.Symlink(r.Filepath, relativeToRoot(r.Target))
	case "Rename":
		return f.root.Rename(name, relativeToRoot(r.Target))
	case "Mkdir":
		return f.root.Mkdir(name, 0o755)
	case "Remove", "Rmdir":
		return f.root.Remove(name)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f rootedFiles) setAttributes(name string, given sftp.FileAttrFlags, to *sftp.FileStat) (err error) {
	if given.Acmodtime {
		err = f.root.Chtimes(name, to.AccessTime(), to.ModTime())
	}
	if given.Permissions && err == nil {
		err = f.root.Chmod(name, to.FileMode().Perm())
	}
	return err
}

func (f rootedFiles) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method != "List" {
		info, err := f.root.Stat(relativeToRoot(r.Filepath))
		return fileList{info}, err
	}
	dir, err := f.root.Open(relativeToRoot(r.Filepath))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(0)
	return fileList(entries), err
}

func (f rootedFiles) Lstat(r *sftp.Request) (sftp.ListerAt, error) {
	info, err := f.root.Lstat(relativeToRoot(r.Filepath))
	return fileList{info}, err
}

func (f rootedFiles) Readlink(name string) (string, error) {
	return f.root.Readlink(relativeToRoot(name))
}

type fileList []fs.FileInfo

func (l fileList) ListAt(to []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(to, l[offset:]), nil
}
