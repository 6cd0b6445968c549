package hostkey

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/filelock"
)

const pinsHeader = "# roster host key pins, version 1\n"

// Pins is a file of pinned host keys, by instance id or address. It is in the format of
// known_hosts, so that ssh can check against it too. Any number of goroutines
// and processes may use one file at once.
type Pins struct {
	path string
	// keeper, if set, holds the pins in place of the file.
	keeper Keeper

	mu    sync.Mutex
	keys  Set                 // each is parsed only when it is needed
	names map[string][]string // the reverse of keys, built when it is first needed

	// The remaining fields describe the file as it was last read.
	info     fs.FileInfo
	lastLine []byte // the last line that ends in a newline
	offset   int64  // the end of lastLine
	// unterminated is set if text with no final newline follows lastLine.
	unterminated bool
	// truncated is set if that text is only part of a line, as a full disk or a crash may leave.
	truncated bool
}

// OpenPins reads the file at path, which need not exist yet.
func OpenPins(path string) (*Pins, error) {
	p := &Pins{path: path}
	return p, p.refresh()
}

// Refresh reads what other processes have pinned or forgotten since the last read.
func (p *Pins) Refresh() error {
	if p.keeper != nil {
		return p.refreshFromKeeper()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refresh()
}

// Keys returns the keys pinned under a name.
func (p *Pins) Keys(name string) ([]ssh.PublicKey, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.parse(name)
}

// namesOf returns the names under which a key is pinned.
func (p *Pins) namesOf(key ssh.PublicKey) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.names == nil {
		p.names = map[string][]string{}
		for name, lines := range p.keys {
			for _, line := range lines {
				p.names[line] = append(p.names[line], name)
			}
		}
	}
	return slices.Clone(p.names[keyText(key)])
}

func (p *Pins) parse(name string) ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	for _, line := range p.keys[name] {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return nil, fmt.Errorf("%w: the pin of %s in %s is damaged", ErrChanged, name, p.path)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Add pins keys under a name unless it has a pin already, perhaps from another
// process just now. It returns the keys that are pinned afterwards.
func (p *Pins) Add(ctx context.Context, name string, keys ...ssh.PublicKey) (pinned []ssh.PublicKey, err error) {
	if !isPinName(name) {
		return nil, fmt.Errorf("%q cannot name a pin", name)
	}
	if p.keeper != nil {
		return p.addToKeeper(name, keys)
	}
	err = p.withLock(ctx, func() error {
		if len(p.keys[name]) == 0 {
			if err := p.appendPin(name, keys); err != nil {
				return err
			}
		}
		pinned, err = p.parse(name)
		return err
	})
	return pinned, err
}

func (p *Pins) appendPin(name string, keys []ssh.PublicKey) error {
	needsNewline := p.unterminated && !p.truncated
	var lines []byte
	if p.offset == 0 {
		lines = []byte(pinsHeader)
	}
	if needsNewline {
		lines = append([]byte("\n"), lines...)
	}
	for _, key := range keys {
		lines = fmt.Appendf(lines, "%s %s", name, ssh.MarshalAuthorizedKey(key))
	}
	f, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size := p.offset
	if needsNewline {
		size = p.info.Size()
	}
	// A partial line would look like a changed key. So remove any that is already there, and remove our own if the
	// write fails.
	err = f.Truncate(size)
	if err == nil {
		_, err = f.Write(lines)
	}
	if err != nil {
		_ = f.Truncate(size)
	}
	return errors.Join(err, f.Close(), p.refresh())
}

// Forget drops the pins of the given names, and returns how many of them had one.
func (p *Pins) Forget(ctx context.Context, names ...string) (forgotten int, err error) {
	if p.keeper != nil {
		if forgotten, err = p.keeper.Forget(names); err != nil {
			return 0, err
		}
		return forgotten, p.refreshFromKeeper()
	}
	err = p.withLock(ctx, func() error {
		drop := map[string]bool{}
		for _, name := range names {
			if len(p.keys[name]) > 0 {
				drop[name] = true
			}
		}
		forgotten = len(drop)
		if forgotten == 0 {
			return nil
		}
		content, err := os.ReadFile(p.path)
		if err != nil {
			return err
		}
		var kept []byte
		for line := range bytes.Lines(content) {
			if name, _ := cutPin(line); !drop[name] {
				kept = append(kept, line...)
			}
		}
		return errors.Join(atomicfile.Replace(p.path, kept, 0o600), p.refresh())
	})
	return forgotten, err
}

// withLock runs change with the file locked and freshly read.
func (p *Pins) withLock(ctx context.Context, change func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	lock, err := filelock.Acquire(ctx, p.path+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := p.refresh(); err != nil {
		return err
	}
	return change()
}

// refresh reads only what was appended since the last time, so that pinning a whole fleet takes linear time.
func (p *Pins) refresh() error {
	f, err := os.Open(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		p.reset()
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !p.onlyGrew(f, info) {
		p.reset()
	}
	rest, err := io.ReadAll(io.NewSectionReader(f, p.offset, info.Size()-p.offset))
	if err != nil {
		return err
	}
	p.info = info
	p.unterminated = false
	for line := range bytes.Lines(rest) {
		name, key := cutPin(line)
		p.unterminated = !bytes.HasSuffix(line, []byte("\n"))
		p.truncated = p.unterminated && isTruncated(line, key)
		if name != "" && !p.truncated {
			p.index(name, key)
		}
		if !p.unterminated {
			p.lastLine = line
			p.offset += int64(len(line))
		}
	}
	return nil
}

// reset forgets all that has been read.
func (p *Pins) reset() {
	p.keys = map[string][]string{}
	p.names = nil
	p.info = nil
	p.lastLine = nil
	p.offset = 0
	p.unterminated = false
}

func (p *Pins) index(name, key string) {
	p.keys[name] = append(p.keys[name], key)
	if p.names != nil {
		p.names[key] = append(p.names[key], name)
	}
}

// onlyGrew reports whether the file has only been appended to since it was last read. It compares the last line as well
// as the inode, because a rewritten file may get the same inode again.
func (p *Pins) onlyGrew(f *os.File, info fs.FileInfo) bool {
	if p.info == nil || p.unterminated || !os.SameFile(p.info, info) {
		return false
	}
	last := make([]byte, len(p.lastLine))
	_, err := f.ReadAt(last, p.offset-int64(len(last)))
	return err == nil && bytes.Equal(last, p.lastLine)
}

// isTruncated reports whether a last line with no newline is only the start of a pin or of the header.
func isTruncated(line []byte, key string) bool {
	if bytes.HasPrefix(line, []byte("#")) {
		return strings.HasPrefix(pinsHeader, string(line))
	}
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key))
	return err != nil
}

// cutPin splits a line into its name and key. Both are empty for a comment or a blank line.
func cutPin(line []byte) (name, key string) {
	if fields := strings.Fields(string(line)); len(fields) > 0 && fields[0][0] != '#' {
		return fields[0], strings.Join(fields[1:], " ")
	}
	return "", ""
}
