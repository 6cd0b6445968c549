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

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/roster"
)

const (
	folderName  = "schedule.d"
	fileName    = "_schedule.yaml"
	fileVersion = "1"
)

// A jobSet holds every job that a config folder defines.
type jobSet struct {
	// byFolder holds the jobs of each folder in schedule.d.
	byFolder map[string][]*Job
	// broken holds the error of each folder whose file could not be read.
	broken map[string]error
	// folderNames holds the keys of both byFolder and broken.
	folderNames target.Words
	// byInstance holds the jobs in folders by the id of the instance that they were saved for.
	byInstance map[string][]*Job
	// matchers holds a function for the target of each job in a folder.
	matchers map[string]func(*roster.Host) bool

	// byTarget holds the jobs under "schedules" in the config.
	byTarget []*Job
	// matchTargets returns the indexes in byTarget of the jobs whose target selects a host.
	matchTargets func(*roster.Host) []int
}

// loadJobs reads the jobs. A schedule file that cannot be read is not an error: it is noted in broken.
func loadJobs(c *config.Config) (*jobSet, error) {
	if c.Dir == "" {
		return nil, errors.New("schedules live in the config folder, and there is none; name it with --config")
	}
	s := &jobSet{
		byFolder: map[string][]*Job{}, broken: map[string]error{},
		byInstance: map[string][]*Job{}, matchers: map[string]func(*roster.Host) bool{},
	}
	if err := s.readTargets(c); err != nil {
		return nil, err
	}
	if err := s.readFolders(c, filepath.Join(c.Dir, folderName)); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *jobSet) readTargets(c *config.Config) (err error) {
	var dec yamlfile.Decoder
	var targets []roster.Setting[string]
	for _, node := range dec.Map(c.Schedules) {
		j := decodeJob(&dec, c, node)
		if j.Spec.Target == "" {
			dec.Fail(node, "job %s needs a target", node.Key)
			break
		}
		if apply := node.Get("apply"); apply != nil && apply.Kind == tree.List && len(apply.Items) == 0 {
			dec.Fail(apply, "job %s has an empty list of tasks; "+
				"name some, or write apply: true for all that are assigned", node.Key)
		}
		s.byTarget = append(s.byTarget, j)
		targets = append(targets, j.Rule().Target)
	}
	s.matchTargets, err = c.MatchAll(targets)
	return cmp.Or(dec.Err, err)
}

func (s *jobSet) readFolders(c *config.Config, root string) error {
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name, jobs, err := readFile(c, filepath.Join(root, entry.Name(), fileName))
		if err == nil {
			err = s.indexFolder(c, jobs)
		}
		switch {
		case err != nil:
			s.broken[name] = err
			s.folderNames.Add(name)
		case len(jobs) > 0:
			s.byFolder[name] = jobs
			s.folderNames.Add(name)
		}
	}
	return nil
}

// indexFolder compiles the targets of a folder's jobs, and files the jobs by instance.
func (s *jobSet) indexFolder(c *config.Config, jobs []*Job) error {
	for _, j := range jobs {
		if selector := j.Spec.Target; selector != "" && s.matchers[selector] == nil {
			matches, err := c.Matcher(selector)
			if err != nil {
				return j.TargetOrigin.Errorf("job %s: %w", j.Name, err)
			}
			s.matchers[selector] = matches
		}
	}
	for _, j := range jobs {
		if j.Instance != "" {
			s.byInstance[j.Instance] = append(s.byInstance[j.Instance], j)
		}
	}
	return nil
}

// readFile returns the jobs in a file, and the host name that they are saved under. That is the name of the file's
// folder. If the name was too long for a folder and had to be shortened, the file's key "host" holds all of it.
func readFile(c *config.Config, path string) (folder string, jobs []*Job, err error) {
	dir := filepath.Dir(path)
	folder, whole := escape.FromFileName(filepath.Base(dir))
	root, err := yamlfile.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return folder, nil, checkMisnamed(dir)
	}
	dec := yamlfile.Decoder{Err: err}
	if version := root.Get("version"); version != nil && dec.String(version) != fileVersion {
		dec.Fail(version, "format version %s is not one that this roster reads; it reads %s", version.Text, fileVersion)
	}
	dec.Keys(root, "version", "host", "jobs")
	if host := root.Get("host"); host != nil {
		if escape.FileName(dec.String(host), 0) != filepath.Base(dir) {
			dec.Fail(host, "host is not the name that this file's folder stands for")
		} else if !whole {
			folder = host.Text
		}
	}
	for _, node := range dec.Map(root.Get("jobs")) {
		j := decodeJob(&dec, c, node, "instance")
		j.Folder = folder
		jobs = append(jobs, j)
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
func (s *jobSet) foldersOf(h *roster.Host) []string { return s.folderNames.Matching(h) }

// savedFor returns the jobs in a host's folders, and those that were saved for it under an earlier name.
// A later one overrides an earlier one of the same name.
func (s *jobSet) savedFor(h *roster.Host) []*Job {
	folders := s.foldersOf(h)
	jobs := slices.DeleteFunc(slices.Clone(s.byInstance[h.InstanceID()]), func(j *Job) bool {
		return slices.Contains(folders, j.Folder)
	})
	for _, folder := range folders {
		jobs = append(jobs, s.byFolder[folder]...)
	}
	return jobs
}

// matchesTarget reports whether a host still matches the target that a job in its folder was saved with.
// A rename alone does not take the job away from the instance that it was saved for.
func (s *jobSet) matchesTarget(j *Job, h *roster.Host) bool {
	matches := s.matchers[j.Spec.Target]
	if matches == nil || matches(h) {
		return true
	}
	if j.Instance == "" || j.Instance != h.InstanceID() {
		return false
	}
	asSaved := *h
	asSaved.BareName = strings.TrimSuffix(j.Folder, "-"+j.Instance)
	asSaved.Name = asSaved.BareName
	return matches(&asSaved)
}

// targeting returns the jobs under "schedules" whose target selects a host.
func (s *jobSet) targeting(h *roster.Host) []*Job {
	var jobs []*Job
	for _, i := range s.matchTargets(h) {
		jobs = append(jobs, s.byTarget[i])
	}
	return jobs
}

// forHost returns a host's jobs, sorted by name. A job in the host's own folder overrides one of the same name under
// "schedules". A host with a broken file has no jobs, because that file might override any of them.
func (s *jobSet) forHost(h *roster.Host) []*Job {
	if s.hasBrokenFile(h) {
		return nil
	}
	jobs := map[string]*Job{}
	for _, j := range s.targeting(h) {
		jobs[j.Name] = j
	}
	for _, j := range s.savedFor(h) {
		if s.matchesTarget(j, h) {
			jobs[j.Name] = j
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *Job) int { return natural.Compare(a.Name, b.Name) })
}

func (s *jobSet) hasBrokenFile(h *roster.Host) bool {
	if len(s.broken) == 0 {
		return false
	}
	// A very long host name is stored in full only inside the file.
	// If that file is broken, its error is kept under the folder's shortened name.
	shortened := []string{escape.FileName(h.SharedName(), 0), escape.FileName(h.Key(), 0)}
	isBroken := func(folder string) bool { return s.broken[folder] != nil }
	return slices.ContainsFunc(shortened, isBroken) || slices.ContainsFunc(s.foldersOf(h), isBroken)
}

// brokenError returns an error that names each schedule file that could not be read, or nil.
func (s *jobSet) brokenError() error {
	var errs []error
	for _, name := range slices.SortedFunc(maps.Keys(s.broken), natural.Compare) {
		errs = append(errs, fmt.Errorf("%w (no job of %s runs until this is fixed)", s.broken[name], name))
	}
	return errors.Join(errs...)
}

// all returns every job: first those in folders, in no fixed order, and then those under "schedules".
func (s *jobSet) all() []*Job {
	var all []*Job
	for _, jobs := range s.byFolder {
		all = append(all, jobs...)
	}
	return append(all, s.byTarget...)
}

// unmatched returns the jobs under "schedules" whose target selects none of hosts.
func (s *jobSet) unmatched(hosts []*roster.Host) []*Job {
	matched := map[*Job]bool{}
	for _, h := range hosts {
		for _, j := range s.targeting(h) {
			matched[j] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.byTarget), func(j *Job) bool { return matched[j] })
}

// orphanedFolders returns the folders that belong to none of hosts, in natural order.
func (s *jobSet) orphanedFolders(hosts []*roster.Host) []string {
	orphans := maps.Clone(s.byFolder)
	for _, h := range hosts {
		for _, j := range s.savedFor(h) {
			delete(orphans, j.Folder)
		}
	}
	return slices.SortedFunc(maps.Keys(orphans), natural.Compare)
}
