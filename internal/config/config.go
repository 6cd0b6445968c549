// Package config reads config.yaml and salt-cloud's files into a roster.Config.
//
// Salt's files are first reshaped into the sections of config.yaml, so that one
// decoder serves both and every value keeps its file and line.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// A Config is everything in a config folder.
type Config struct {
	roster.Config
	// Path is the absolute path of the file or folder, and Dir that of the
	// folder. Both are empty if there is no config.
	Path, Dir string
	// Options are defaults for flags.
	Options map[string]*tree.Node
	// OptionsAsWritten holds each provider's driver keys as text.
	// It changes with an edit, and not with the environment.
	OptionsAsWritten map[string]string
	// The sections that other packages decode, from every file that has them.
	ParameterSources, FilesSwitch, Facts, Tops, Environments, Schedules *tree.Node

	// Entries are the hosts of a roster file. They are nil if there is none, and then the clouds are asked.
	Entries []*roster.Entry
	// Name says where the hosts come from.
	Name store.FleetName

	// Warn is told what is passed over in files that are read later, such as tasks.
	Warn func(message string)

	// saltRoot and saltPKIDir are the root_dir and pki_dir of Salt's master config, if it sets them.
	saltRoot, saltPKIDir string
	warnings             []string
	// files are the paths of those that were read.
	files []string
}

// StrictestFile describes the config's file that the fewest accounts can read. It is nil if there is no file.
func (c *Config) StrictestFile() (strictest fs.FileInfo) {
	const readable = 0o044
	for _, file := range c.files {
		info, err := os.Stat(file)
		if err == nil && (strictest == nil || info.Mode()&readable < strictest.Mode()&readable) {
			strictest = info
		}
	}
	return strictest
}

// Layers returns every layer of host settings, including those of a roster file.
func (c *Config) Layers() []*roster.Layer {
	layers := c.Config.Layers()
	for _, e := range c.Entries {
		layers = append(layers, e.Layers...)
	}
	return layers
}

// load reads the config at path, which may be "", and the given salt-cloud maps.
func load(path string, maps []string, drivers []providers.Driver) (*Config, error) {
	l := &loader{
		config:    &Config{Path: path, Dir: path, Options: map[string]*tree.Node{}, OptionsAsWritten: map[string]string{}},
		drivers:   drivers,
		groupAt:   map[string]int{},
		filesRead: map[string]bool{},
	}
	for _, driver := range drivers {
		for _, kind := range driver.Tunnels {
			l.tunnels = append(l.tunnels, kind.Name)
		}
	}
	if err := l.readFiles(path); err != nil {
		return nil, err
	}
	for _, file := range maps {
		l.readSaltMap(paths.Abs(file), nil)
	}
	if facts := l.config.Facts; facts != nil {
		for _, d := range facts.Items {
			l.config.CommandFacts = append(l.config.CommandFacts, d.Key)
		}
	}
	l.Err = cmp.Or(l.Err, yamlfile.CheckHosts(path, len(l.hosts.order)))
	if l.Err == nil {
		l.decode()
	}
	if l.Err != nil {
		return nil, l.env.Hide(l.Err)
	}
	// If files_switch uses a tag or a var, someone could set that to another
	// instance's id, and be given that instance's files.
	fromTag := func(d *tree.Node) bool {
		return strings.HasPrefix(d.Text, "tag.") || strings.HasPrefix(d.Text, "vars.")
	}
	l.config.NeedsEveryID = slices.ContainsFunc(yamlfile.OneOrMore(l.config.FilesSwitch), fromTag)
	return l.config, l.env.Hide(l.config.Check())
}

// A loader collects the sections of every file, weakest first, and then decodes them.
type loader struct {
	yamlfile.Decoder
	config  *Config
	drivers []providers.Driver
	tunnels []string
	env     yamlfile.Env
	// size is that of all the files that have been read.
	size int64
	// sdb holds Salt's global settings, among which are its sdb profiles.
	sdb *tree.Node

	providers, profiles, hosts sections
	saltProfiles               map[string]bool
	// skippedProfiles are those of salt-cloud that belong to other clouds.
	skippedProfiles []string
	groupAt         map[string]int // positions in config.Groups
	filesRead       map[string]bool
	includes        int
}

func (l *loader) warn(at *tree.Node, format string, args ...any) {
	if warning := at.Origin.Errorf(format, args...).Error(); !slices.Contains(l.config.warnings, warning) {
		l.config.warnings = append(l.config.warnings, warning)
	}
}

func (l *loader) readFiles(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("config: %w", err)
	}
	if !info.IsDir() {
		l.config.Dir = filepath.Dir(path)
		l.readNative(path)
		return nil
	}
	salt := l.readSalt(path)
	native := slices.Concat(l.list(path, mainFiles...), l.list(filepath.Join(path, "config.d"), "*.yaml", "*.yml"))
	if !salt && len(native) == 0 && l.Err == nil {
		return fmt.Errorf("%s holds no config.yaml, config.d/*.yaml or salt-cloud file", path)
	}
	for _, file := range native {
		l.readNative(file)
	}
	return nil
}

// list returns the files in dir that match a pattern, in order. Unlike
// filepath.Glob, it reports a folder that it cannot read.
func (l *loader) list(dir string, patterns ...string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && l.Err == nil {
		l.Err = err
	}
	var files []string
	for _, name := range matchingNames(slices.DeleteFunc(entries, fs.DirEntry.IsDir), patterns...) {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}

// matchingNames returns the names of the entries that match any of the patterns. As in a
// shell, a name that starts with a dot is matched only by a pattern that starts with one.
func matchingNames(entries []fs.DirEntry, patterns ...string) []string {
	var globs []glob.Glob
	for _, pattern := range patterns {
		compiled, _ := glob.New(pattern) // an invalid glob matches no name
		globs = append(globs, compiled)
	}
	var names []string
	for _, entry := range entries {
		matches := func(g glob.Glob) bool {
			return g.Match(entry.Name()) && (entry.Name()[0] != '.' || strings.HasPrefix(g.String(), "."))
		}
		if slices.ContainsFunc(globs, matches) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (l *loader) load(path string) *tree.Node {
	if l.Err != nil {
		return nil
	}
	l.config.files = append(l.config.files, path)
	d, err := yamlfile.Load(path)
	l.Err = cmp.Or(err, l.addSize(path))
	return d
}

// maxSize bounds all of a config's files together.
const maxSize = 32 << 20

func (l *loader) addSize(path string) error {
	if info, err := os.Stat(path); err == nil {
		l.size += info.Size()
	}
	if l.size > maxSize {
		return fmt.Errorf("%s: with this file, the config is past the limit of %d MiB", path, maxSize>>20)
	}
	return nil
}

// mainFiles are the names of a config folder's main file.
var mainFiles = []string{"config.yaml", "config.yml"}
