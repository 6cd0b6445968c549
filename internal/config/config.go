// Package config reads config.yaml and salt-cloud's files into a roster.Config.
//
// Salt's files are first reshaped into the sections of config.yaml, so that one
// decoder serves both and every value keeps its file and line.
package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	// Path is the absolute path of the config file or folder, and Dir is the absolute path of its folder.
	// Both are empty if there is no config.
	Path, Dir string
	// Dirs are the folders that may hold tasks, parameters and files: those of the included files, and then Dir.
	// A later folder overrides an earlier one.
	Dirs []string
	// Options are defaults for flags.
	Options map[string]*tree.Node
	// OptionsAsWritten holds the driver keys of each provider as text, with !env references unresolved.
	// The text changes when the config is edited, but not when the environment changes.
	OptionsAsWritten map[string]string
	// These sections are decoded by other packages. Each is merged from every file that has it.
	ParameterSources, FilesSwitch, Facts, Tops, Environments, Jobs, Schedules *tree.Node

	// Entries are the hosts of a roster file. Without a roster file, Entries is nil and hosts come from the clouds.
	Entries []*roster.Entry
	// Name identifies the source of the hosts, so that the records of different fleets are stored separately.
	Name store.FleetName

	// Warn receives warnings about what is ignored in files that are read later, such as tasks.
	Warn func(message string)

	// fleetName is the key "name", or "".
	fleetName string
	// saltRoot and saltPKIDir are the root_dir and pki_dir of Salt's master config, if it sets them.
	saltRoot, saltPKIDir string
	warnings             []string
	// files are the paths of the config files that were read.
	files []string
}

// StrictestFile returns the config file with the most restrictive read permissions, or nil if there is no file.
func (c *Config) StrictestFile() (strictest fs.FileInfo) {
	// Access for others counts for more than access for the group.
	openness := func(info fs.FileInfo) fs.FileMode { return info.Mode()&0o004<<4 | info.Mode()&0o040 }
	for _, file := range c.files {
		info, err := os.Stat(file)
		if err == nil && (strictest == nil || openness(info) < openness(strictest)) {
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
		config: &Config{
			Path:             path,
			Dir:              path,
			Options:          map[string]*tree.Node{},
			OptionsAsWritten: map[string]string{},
		},
		drivers:    drivers,
		groupIndex: map[string]int{},
		filesRead:  map[string]bool{},
	}
	for _, driver := range drivers {
		for _, kind := range driver.Tunnels {
			l.tunnels = append(l.tunnels, kind.Name)
		}
	}
	if err := l.readFiles(path); err != nil {
		return nil, err
	}
	l.addDir(l.config.Dir)
	for _, file := range maps {
		l.readSaltMap(paths.Abs(file), nil)
	}
	if facts := l.config.Facts; facts != nil {
		for _, node := range facts.Items {
			l.config.CommandFacts = append(l.config.CommandFacts, node.Key)
		}
	}
	l.dec.Err = cmp.Or(l.dec.Err, yamlfile.CheckHosts(path, len(l.hosts.order)))
	if l.dec.Err == nil {
		l.decode()
	}
	if l.dec.Err != nil {
		return nil, l.env.Hide(l.dec.Err)
	}
	// If files_switch uses a tag or a var, someone could set the tag or var to another
	// instance's id, and so receive that instance's files.
	fromTag := func(node *tree.Node) bool {
		return strings.HasPrefix(node.Text, "tag.") || strings.HasPrefix(node.Text, "vars.")
	}
	l.config.NeedsEveryID = slices.ContainsFunc(yamlfile.OneOrMore(l.config.FilesSwitch), fromTag)
	return l.config, l.env.Hide(l.config.Check())
}

// A loader collects the sections of every file, from lowest to highest precedence, and then decodes them.
type loader struct {
	// dec holds the first error.
	dec     yamlfile.Decoder
	config  *Config
	drivers []providers.Driver
	// tunnels are the kinds of tunnel that the drivers offer.
	tunnels []string
	env     yamlfile.Env
	// size is the total size of the files that have been read.
	size int64
	// sdb holds Salt's global settings, which include the profiles that sdb:// values refer to.
	sdb *tree.Node

	providers, profiles, hosts sections
	// saltProfiles is the set of profiles that came from salt-cloud's files.
	saltProfiles map[string]bool
	// skippedProfiles are the salt-cloud profiles for clouds that roster has no driver for.
	skippedProfiles []string
	// groupIndex maps a group's name to its position in config.Groups.
	groupIndex map[string]int
	// filesRead is the set of files in roster's own format that have been read, by their real paths.
	filesRead map[string]bool
	// includes counts the includes that have been followed.
	includes int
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
	hasSaltFiles := l.readSalt(path)
	native := slices.Concat(l.listFiles(path, mainFiles...), l.listFiles(filepath.Join(path, "config.d"), "*.yaml", "*.yml"))
	if !hasSaltFiles && len(native) == 0 && l.dec.Err == nil {
		return fmt.Errorf("%s holds no config.yaml, config.d/*.yaml or salt-cloud file", path)
	}
	for _, file := range native {
		l.readNative(file)
	}
	return nil
}

// maxSize limits the total size of a config's files.
const maxSize = 32 << 20

// noteFile records that a file is part of the config, and counts its size towards the limit.
func (l *loader) noteFile(path string) error {
	l.config.files = append(l.config.files, path)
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
