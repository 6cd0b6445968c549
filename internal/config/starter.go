package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/providers"
)

// A Starter describes the initial config that [WriteStarter] wrote.
type Starter struct {
	Path string
	// Providers is the text of the providers section, for the user to review.
	Providers string
	// Shadows is the config that was in use until now, if the new config takes precedence over it.
	Shadows string
}

// WriteStarter writes an initial config for the credentials in the environment. given is a file, a folder, or "" for
// the default location. WriteStarter never replaces an existing config or adds to one.
func WriteStarter(ctx context.Context, given string, drivers []providers.Driver) (Starter, error) {
	path, err := starterPath(given)
	if err != nil {
		return Starter{}, err
	}
	found, advice := driversWithCredentials(drivers)
	if len(found) == 0 {
		return Starter{}, errors.New("the environment has no cloud's credentials, so nothing was written\n" + advice)
	}
	s := Starter{Path: path, Providers: "providers:\n"}
	if findConfig(given) == systemFolder && filepath.Dir(path) != systemFolder {
		s.Shadows = systemFolder
	}
	for _, driver := range found {
		s.Providers += starterProvider(ctx, driver)
	}
	return s, createFile(path, starterHeader+s.Providers+starterExamples)
}

// starterPath returns the path of the file to write, or an error if there is already a config in that location.
func starterPath(given string) (string, error) {
	given = cmp.Or(given, os.Getenv("ROSTER_CONFIG"), userFolder()+"/")
	path := paths.Abs(given)
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return "", errExists(path)
	}
	if err != nil && !strings.HasSuffix(given, "/") {
		return path, nil
	}
	for _, pattern := range slices.Concat(mainFiles, []string{"config.d/*.y*ml", "cloud", "cloud.*"}) {
		if names, _ := fs.Glob(os.DirFS(path), pattern); len(names) > 0 { // the patterns are well formed
			return "", errExists(filepath.Join(path, names[0]))
		}
	}
	return filepath.Join(path, mainFiles[0]), nil
}

func errExists(path string) error {
	return fmt.Errorf("%s exists already; edit it, or name another file with -c", path)
}

func createFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func starterProvider(ctx context.Context, driver providers.Driver) string {
	text := fmt.Sprintf("  %[1]s:\n    driver: %[1]s\n", driver.Name)
	if driver.Suggest == nil {
		return text
	}
	for _, s := range driver.Suggest(ctx) {
		value, _ := yamlfile.Marshal(escape.Line(s.Value)) // a string always encodes
		line := s.Key + ": " + strings.TrimSpace(string(value))
		if s.Example {
			line = "# " + line
		}
		if s.Comment != "" {
			line += "  # " + escape.Line(s.Comment)
		}
		text += "    " + line + "\n"
	}
	return text
}

const starterHeader = `# roster's config. "roster doctor" checks it, and "roster explain NAME" shows
# which lines apply to a host.

`

const starterExamples = `
# Settings for every host. They may also go in a provider or a profile.
defaults:
  # ssh_username: ubuntu           # with none, the cloud says which user
  # private_key: ~/.ssh/fleet.pem  # with none, your agent and ssh's usual keys
  # ssh_interface: private_ips     # with none, the public address comes first

# Settings for some hosts.
profiles:
  # private:
  #   match: not public_ip=*
  #   via: tag.Role=bastion        # or a tunnel through the cloud

# Names for targets: roster ls @web
groups:
  # web: tag.Role=web
`
