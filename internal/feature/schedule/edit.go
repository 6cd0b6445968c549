package schedule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// removeFrom deletes a job from each folder. A file that is left with no jobs is deleted too.
func (s *Scheduler) removeFrom(ctx context.Context, folders []string, name string) error {
	return s.edit(ctx, folders, func(_ string, jobs *yaml.Node) {
		if i := keyIndex(jobs, name); i >= 0 {
			jobs.Content = slices.Delete(jobs.Content, i, i+2)
		}
	})
}

// edit applies change to the "jobs" mapping in each folder's file. It works on the YAML tree, so that comments and
// other jobs stay as the user wrote them. If any of the files cannot be read, it writes none of them.
func (s *Scheduler) edit(ctx context.Context, folders []string, change func(folder string, jobs *yaml.Node)) error {
	root := filepath.Join(s.Config.Dir, folderName)
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	// Locking the folder itself leaves no lock file for git to find.
	lock, err := os.Open(root)
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := filelock.Wait(ctx, lock); err != nil {
		return fmt.Errorf("waiting for another edit of %s: %w", root, err)
	}
	contents := map[string][]byte{}
	for _, folder := range folders {
		path := filepath.Join(root, escape.FileName(folder, 0), fileName)
		content, err := s.editedContent(path, folder, func(jobs *yaml.Node) { change(folder, jobs) })
		if err != nil {
			return err
		}
		contents[path] = content
	}
	for path, content := range contents {
		if content == nil {
			if err := os.Remove(path); err != nil {
				return err
			}
			_ = os.Remove(filepath.Dir(path)) // fails, as it should, if the folder holds other files
		} else if err := s.writeJobs(path, content); err != nil {
			return err
		}
	}
	return nil
}

// writeJobs writes a schedule file. A job's command may hold a secret, so the file is readable only by those who can
// read all of the config.
func (s *Scheduler) writeJobs(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	const worldReadable = 0o004
	strictest := s.Config.StrictestFile()
	if strictest == nil || strictest.Mode()&worldReadable != 0 {
		return atomicfile.Replace(path, content, 0o644)
	}
	return atomicfile.ReplaceWithAccessOf(path, content, strictest)
}

// editedContent returns a file's content after change, or nil if no job is left.
func (s *Scheduler) editedContent(path, folder string, change func(jobs *yaml.Node)) ([]byte, error) {
	if _, _, err := readFile(s.Config, path); err != nil {
		return nil, err
	}
	old, err := yamlfile.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(old, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	jobs := prepareFile(document.Content[0], path, folder)
	change(jobs)
	if len(jobs.Content) == 0 {
		return nil, nil
	}
	content, err := yamlfile.Encode(&document)
	if err != nil {
		return nil, err
	}
	// Removing or replacing a job also removes any YAML anchor in it, which leaves the file invalid.
	if _, err := yamlfile.Parse(path, content, yamlfile.MaxSize); err != nil {
		return nil, fmt.Errorf("%s: another job refers to this one by an anchor; edit the file by hand", path)
	}
	return content, nil
}

// prepareFile adds any missing keys to the top-level mapping of a schedule file, and returns its "jobs" mapping.
func prepareFile(top *yaml.Node, path, folder string) (jobs *yaml.Node) {
	if keyIndex(top, "version") < 0 {
		version := &yaml.Node{Kind: yaml.ScalarNode, Value: fileVersion}
		top.Content = slices.Insert(top.Content, 0, yamlfile.Node("version"), version)
	}
	if _, whole := escape.FromFileName(filepath.Base(filepath.Dir(path))); !whole && keyIndex(top, "host") < 0 {
		top.Content = append(top.Content, yamlfile.Node("host"), yamlfile.Node(folder))
	}
	if keyIndex(top, "jobs") < 0 {
		top.Content = append(top.Content, yamlfile.Node("jobs"), new(yaml.Node))
	}
	// The value may be null or {}. Make it a mapping in block style.
	jobs = top.Content[keyIndex(top, "jobs")+1]
	jobs.Kind = yaml.MappingNode
	jobs.Tag = ""
	jobs.Style = 0
	return jobs
}

// keyIndex returns the index of a key in a mapping's Content, where its value follows it, or -1.
func keyIndex(m *yaml.Node, key string) int {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}
