package runner

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// InputIsWaiting reports whether f has data that could be read now. It neither reads nor waits.
// What has been typed ahead at a terminal does not count, since that is meant for the next command.
func InputIsWaiting(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		position, err := f.Seek(0, io.SeekCurrent)
		return err == nil && position < info.Size()
	}
	fd := int(f.Fd())
	count, err := unix.IoctlGetInt(fd, bytesReadable)
	return err == nil && count > 0 && !term.IsTerminal(fd)
}
