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

// removeFrom deletes a job from each folder, and a file that is left with none.
func (s *Scheduler) removeFrom(ctx context.Context, folders []string, name string) error {
	return s.edit(ctx, folders, func(jobs *yaml.Node) {
		if i := keyIndex(jobs, name); i >= 0 {
			jobs.Content = slices.Delete(jobs.Content, i, i+2)
		}
	})
}

// edit changes the parsed files, so that comments and other jobs stay as they
// were typed. It writes none of them unless all can be read.
func (s *Scheduler) edit(ctx context.Context, folders []string, change func(jobs *yaml.Node)) error {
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
		var err error
		contents[path], err = edited(path, folder, change)
		if err != nil {
			return err
		}
	}
	for path, content := range contents {
		if content == nil {
			if err := os.Remove(path); err != nil {
				return err
			}
			_ = os.Remove(filepath.Dir(path)) // only if it is empty
		} else if err := s.writeJobs(path, content); err != nil {
			return err
		}
	}
	return nil
}

// writeJobs writes a file of jobs so that nobody can read it who cannot read the config. A command may hold a secret.
func (s *Scheduler) writeJobs(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	model := s.Config.StrictestFile()
	if model == nil || model.Mode()&0o004 != 0 {
		return atomicfile.Replace(path, content, 0o644)
	}
	return atomicfile.ReplaceWithin(path, content, model)
}

// edited returns a file's new content, or nil if no job is left.
func edited(path, folder string, change func(jobs *yaml.Node)) ([]byte, error) {
	if _, _, err := readFile(path); err != nil {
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
	top := document.Content[0]
	if keyIndex(top, "version") < 0 {
		top.Content = slices.Insert(top.Content, 0, yamlfile.Node("version"), &yaml.Node{Kind: yaml.ScalarNode, Value: fileVersion})
	}
	if _, whole := escape.FromFileName(filepath.Base(filepath.Dir(path))); !whole && keyIndex(top, "host") < 0 {
		top.Content = append(top.Content, yamlfile.Node("host"), yamlfile.Node(folder))
	}
	if keyIndex(top, "jobs") < 0 {
		top.Content = append(top.Content, yamlfile.Node("jobs"), new(yaml.Node))
	}
	jobs := top.Content[keyIndex(top, "jobs")+1]
	jobs.Kind = yaml.MappingNode
	jobs.Tag = ""
	jobs.Style = 0
	change(jobs)
	if len(jobs.Content) == 0 {
		return nil, nil
	}
	content, err := yamlfile.Encode(&document)
	if err == nil {
		_, err = yamlfile.Parse(path, content, yamlfile.MaxSize)
		if err != nil {
			err = fmt.Errorf("%s: another job refers to this one by an anchor; edit the file by hand", path)
		}
	}
	return content, err
}

func keyIndex(m *yaml.Node, key string) int {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}
