package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/roster"
)

const (
	folderName  = "schedule.d"
	fileName    = "_schedule.yaml"
	fileVersion = "1"
)

// A book holds every job of a config folder.
type book struct {
	// folders holds the jobs under each name in schedule.d.
	folders map[string][]*Job
	// broken holds the error of each folder whose file could not be read.
	broken map[string]error
	// names are those of the folders, broken or not.
	names target.Words

	byTarget []*Job
	// matching returns the positions in byTarget of a host's jobs.
	matching func(*roster.Host) []int
}

// loadBook reads the jobs. It fails only for a mistake in the config itself.
func loadBook(c *config.Config) (*book, error) {
	if c.Dir == "" {
		return nil, errors.New("schedules live in the config folder, and there is none; name it with --config")
	}
	b := &book{folders: map[string][]*Job{}, broken: map[string]error{}}
	if err := b.readTargets(c); err != nil {
		return nil, err
	}
	return b, b.readFolders(filepath.Join(c.Dir, folderName))
}

func (b *book) readTargets(c *config.Config) (err error) {
	var dec yamlfile.Decoder
	var targets []roster.Setting[string]
	for _, d := range dec.Map(c.Schedules) {
		j := decodeJob(&dec, d, "target")
		j.Target = dec.String(d.Get("target"))
		if j.Target == "" {
			dec.Fail(d, "job %s needs a target", d.Key)
			break
		}
		if apply := d.Get("apply"); apply != nil && apply.Kind == tree.List && len(apply.Items) == 0 {
			dec.Fail(apply, "job %s has an empty list of tasks; name some, or write apply: true for all that are assigned", d.Key)
		}
		b.byTarget = append(b.byTarget, j)
		j.targetOrigin = d.Get("target").Origin
		targets = append(targets, j.rule().Target)
	}
	b.matching, err = c.MatchAll(targets)
	return cmp.Or(dec.Err, err)
}

func (b *book) readFolders(root string) error {
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name, jobs, err := readFile(filepath.Join(root, entry.Name(), fileName))
		switch {
		case err != nil:
			b.broken[name] = err
		case len(jobs) > 0:
			b.folders[name] = jobs
		default:
			continue
		}
		b.names.Add(name)
	}
	return nil
}

// readFile returns the jobs in a file, and the name that they are saved under. That is
// the name of the file's folder or, if it was too long for that, the file's key "host".
func readFile(path string) (folder string, jobs []*Job, err error) {
	folder, whole := escape.FromFileName(filepath.Base(filepath.Dir(path)))
	root, err := yamlfile.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return folder, nil, checkMisnamed(filepath.Dir(path))
	}
	dec := yamlfile.Decoder{Err: err}
	if version := root.Get("version"); version != nil && dec.String(version) != fileVersion {
		dec.Fail(version, "format version %s is not one that this roster reads; it reads %s", version.Text, fileVersion)
	}
	dec.Keys(root, "version", "host", "jobs")
	if host := root.Get("host"); host != nil && escape.FileName(dec.String(host), 0) != filepath.Base(filepath.Dir(path)) {
		dec.Fail(host, "host is not the name that this file's folder stands for")
	} else if host != nil && !whole {
		folder = host.Text
	}
	for _, d := range dec.Map(root.Get("jobs")) {
		j := decodeJob(&dec, d)
		j.Folder, jobs = folder, append(jobs, j)
	}
	return folder, jobs, dec.Err
}

// checkMisnamed returns an error if a folder with no _schedule.yaml has a file of a similar name. Otherwise
// that file would be ignored, and the host would silently get only the config's jobs.
func checkMisnamed(dir string) error {
	for _, name := range []string{"_schedule.yml", "schedule.yaml", "schedule.yml"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s: rename it to %s", filepath.Join(dir, name), fileName)
		}
	}
	return nil
}

// foldersOf returns the folders that hold a host's own jobs, the most specific last.
func (b *book) foldersOf(h *roster.Host) []string { return b.names.Meaning(h) }

// jobsOf returns a host's jobs by name. Its own win over those by target. A
// host with a broken file has none, since that file may replace any of the others.
func (b *book) jobsOf(h *roster.Host) []*Job {
	jobs := map[string]*Job{}
	for _, i := range b.matching(h) {
		jobs[b.byTarget[i].Name] = b.byTarget[i]
	}
	// A very long host name is stored whole only inside the file.
	// If that file is broken, its error is kept under the folder's shortened name.
	if len(b.broken) > 0 && (b.broken[escape.FileName(h.SharedName(), 0)] != nil || b.broken[escape.FileName(h.Key(), 0)] != nil) {
		return nil
	}
	for _, folder := range b.foldersOf(h) {
		if b.broken[folder] != nil {
			return nil
		}
		for _, j := range b.folders[folder] {
			jobs[j.Name] = j
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *Job) int { return natural.Compare(a.Name, b.Name) })
}

// Broken returns an error that names each schedule file that could not be read, or nil.
func (b *book) Broken() error {
	var errs []error
	for _, name := range slices.SortedFunc(maps.Keys(b.broken), natural.Compare) {
		errs = append(errs, fmt.Errorf("%w (no job of %s runs until this is fixed)", b.broken[name], name))
	}
	return errors.Join(errs...)
}

func (b *book) all() []*Job {
	return append(slices.Concat(slices.Collect(maps.Values(b.folders))...), b.byTarget...)
}

// has reports whether any job has that name.
func (b *book) has(name string) bool {
	return slices.ContainsFunc(b.all(), func(j *Job) bool { return j.Name == name })
}

// idle returns the jobs by target that select none of the fleet's hosts.
func (b *book) idle(fleet []*roster.Host) []*Job {
	used := map[*Job]bool{}
	for _, h := range fleet {
		for _, i := range b.matching(h) {
			used[b.byTarget[i]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(b.byTarget), func(j *Job) bool { return used[j] })
}

// departed returns the folders that belong to none of the fleet's hosts, in natural order.
func (b *book) departed(fleet []*roster.Host) []string {
	left := maps.Clone(b.folders)
	for _, h := range fleet {
		for _, folder := range b.foldersOf(h) {
			delete(left, folder)
		}
	}
	return slices.SortedFunc(maps.Keys(left), natural.Compare)
}
