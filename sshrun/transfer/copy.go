package transfer

import (
	"io/fs"
	"sync"
)

// CopyOptions say how files and folders are copied. The zero value copies everything, as scp does.
type CopyOptions struct {
	// Mode, if set, is given to every file.
	Mode *fs.FileMode
	// Sync passes over files of the same size and time, and keeps times, modes and links, as rsync -rlpt does.
	Sync bool
	// Exclude holds globs for what is neither copied nor deleted. One with no slash matches a name at any depth,
	// and one with a slash the end of a path. A leading slash anchors it, and a trailing one limits it to folders.
	Exclude []string
}

// UploadOptions add what only an upload can do.
type UploadOptions struct {
	CopyOptions
	// Delete, which needs Sync, removes what the local folder lacks, once everything else has arrived.
	Delete bool
}

// Copied is what a copy has done, even if it then failed.
type Copied struct {
	// Files counts the files and links that arrived, and Bytes their sizes.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Removed counts the files, links and folders that were deleted.
	Removed int64 `json:"removed,omitempty"`
}

// A tally is a Copied that many goroutines add to.
type tally struct {
	mu sync.Mutex
	Copied
}

func (t *tally) arrived(size int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Files = t.Files + 1
	t.Bytes = t.Bytes + size
}

func (t *tally) removed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Removed++
}

// Limits on one copy, whose listing is held in memory.
const (
	maxFolderDepth = 100
	maxEntries     = 1_000_000
)
