package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// A Request says which files describe a fleet.
type Request struct {
	// Path is a config file or folder. With none, the usual places are searched.
	Path string
	// Maps are salt-cloud map files.
	Maps []string
	// RosterFile, if set, holds the hosts in place of the clouds. "-" reads Stdin.
	RosterFile string
	Stdin      io.Reader
	// Entries, if not nil, are the hosts of a roster file that has been read already.
	Entries []*roster.Entry
	Drivers []providers.Driver
	// Warn is told what in the files was passed over.
	Warn func(message string)
}

// Open finds and reads a config and any roster file. With neither, it uses each
// cloud whose credentials are in the environment.
func Open(r Request) (*Config, error) {
	c, err := load(find(r.Path), r.Maps, r.Drivers)
	if err != nil {
		return nil, err
	}
	c.Warn = r.Warn
	for _, warning := range c.warnings {
		r.Warn(warning)
	}
	if r.RosterFile != "" {
		return c, c.readRosterFile(r)
	}
	c.Name = store.FleetName{Name: cmp.Or(c.canonicalPath(), "environment"), AsGiven: cmp.Or(c.Path, "environment")}
	c.Entries = r.Entries
	if c.Entries != nil {
		return c, nil
	}
	if c.Path == "" {
		return c, c.useEnvironment(r.Drivers)
	}
	if len(c.Providers) == 0 && !slices.ContainsFunc(c.Hosts, func(e *roster.Entry) bool { return e.Address != "" }) {
		return nil, fmt.Errorf("%s has no %s provider, and no host with an address; add one, or use --roster-file", c.Path, anyDriver(r.Drivers))
	}
	return c, nil
}

// canonicalPath is the same for a folder and for the main file in it.
func (c *Config) canonicalPath() string {
	if slices.Contains(mainFiles, filepath.Base(c.Path)) {
		return c.Dir
	}
	return c.Path
}

const systemFolder = "/etc/roster"

func userFolder() string { return paths.XDG("XDG_CONFIG_HOME", "~/.config") }

// find returns the config's path, or "" if there is none. The working
// directory is never searched, because a config can name commands to run.
func find(given string) string {
	if path := cmp.Or(given, os.Getenv("ROSTER_CONFIG")); path != "" {
		return paths.Abs(path)
	}
	for _, path := range []string{userFolder(), systemFolder} {
		// A folder that cannot be read is chosen too, so that its error is
		// reported. Going on to the next could select another fleet.
		if entries, err := os.ReadDir(path); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// useEnvironment adds a provider for each cloud that the environment has credentials for.
func (c *Config) useEnvironment(drivers []providers.Driver) error {
	found, advice := ambientDrivers(drivers)
	if len(found) == 0 {
		return errors.New("there is no config, and the environment has no cloud's credentials\n" + advice + "  or write providers in  ~/.config/roster/config.yaml")
	}
	for _, driver := range found {
		c.Providers = append(c.Providers, &roster.Provider{Name: driver.Name, Driver: driver.Name})
	}
	return nil
}

// ambientDrivers returns the drivers that the environment has credentials for, and lines on how to get some.
func ambientDrivers(drivers []providers.Driver) (found []providers.Driver, advice string) {
	advice = "  to look around first:  roster --demo ls\n"
	for _, driver := range drivers {
		if driver.Ambient != nil && driver.Ambient() {
			found = append(found, driver)
		}
		advice += fmt.Sprintf("  %-22s %s\n", "to use "+strings.ToUpper(driver.Name)+":", driver.Setup)
	}
	return found, advice
}
