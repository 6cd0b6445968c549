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
	// Path is a config file or folder. If it is empty, $ROSTER_CONFIG and then the default folders are tried.
	Path string
	// Maps are salt-cloud map files.
	Maps []string
	// RosterFile, if set, is a file that lists the hosts, so that the clouds are not queried. "-" reads Stdin.
	RosterFile string
	Stdin      io.Reader
	// Entries, if not nil, are the hosts of a roster file that has been read already.
	Entries []*roster.Entry
	Drivers []providers.Driver
	// Warn receives a warning for anything in the files that was skipped.
	Warn func(message string)
}

// Open finds and reads a config and any roster file. If there is neither, it uses each
// cloud whose credentials are in the environment.
func Open(r Request) (*Config, error) {
	for _, path := range []string{r.Path, r.RosterFile} {
		if filepath.Ext(path) == ".ini" {
			return nil, fmt.Errorf("%s looks like an Ansible inventory; roster import prints a config for one", path)
		}
	}
	c, err := load(findConfig(r.Path), r.Maps, r.Drivers)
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
	c.useFleetName("")
	c.Entries = r.Entries
	if c.Entries != nil {
		return c, nil
	}
	if c.Path == "" {
		return c, c.useEnvironment(r.Drivers)
	}
	hasAddress := func(e *roster.Entry) bool { return e.Address != "" }
	if len(c.Providers) == 0 && !slices.ContainsFunc(c.Hosts, hasAddress) {
		return nil, fmt.Errorf("%s has no %s provider, and no host with an address; add one, or use --roster-file",
			c.Path, driverChoices(cloudDrivers(r.Drivers)))
	}
	return c, nil
}

// useFleetName puts the config's name, if it has one, in place of its path in c.Name.
// rosterFile is the file that lists the hosts, if any.
func (c *Config) useFleetName(rosterFile string) {
	if c.fleetName == "" {
		return
	}
	byPath := c.Name
	c.Name.ByPath = &byPath
	c.Name.Name = c.fleetName
	if rosterFile != "" {
		c.Name.Name = rosterFile + "\x00" + c.fleetName
	}
	c.Name.AsGiven = c.Name.Name
	if byPath.AsGiven != byPath.Name {
		c.Name.AsGiven += "\x00" + filepath.Base(c.Path)
	}
}

// canonicalPath returns the same path for a config folder and for the main file in it, since both name one fleet.
func (c *Config) canonicalPath() string {
	if slices.Contains(mainFiles, filepath.Base(c.Path)) {
		return c.Dir
	}
	return c.Path
}

const systemFolder = "/etc/roster"

func userFolder() string { return paths.XDG("XDG_CONFIG_HOME", "~/.config") }

// findConfig returns the config's path, or "" if there is none. The working
// directory is never searched, because a config can name commands to run.
func findConfig(given string) string {
	if path := cmp.Or(given, os.Getenv("ROSTER_CONFIG")); path != "" {
		return paths.Abs(path)
	}
	for _, path := range []string{userFolder(), systemFolder} {
		// A folder that cannot be read is chosen too, so that its error is reported.
		// Skipping to the next folder could select a different fleet.
		entries, err := os.ReadDir(path)
		isUnreadable := err != nil && !errors.Is(err, fs.ErrNotExist)
		if len(entries) > 0 || isUnreadable {
			return path
		}
	}
	return ""
}

// useEnvironment adds a provider for each cloud that the environment has credentials for.
func (c *Config) useEnvironment(drivers []providers.Driver) error {
	found, advice := driversWithCredentials(drivers)
	if len(found) == 0 {
		return errors.New("there is no config, and the environment has no cloud's credentials\n" +
			advice + "  or write providers in  ~/.config/roster/config.yaml")
	}
	for _, driver := range found {
		c.Providers = append(c.Providers, &roster.Provider{Name: driver.Name, Driver: driver.Name})
	}
	return nil
}

// driversWithCredentials returns the drivers that have credentials in the environment.
// It also returns advice on setting up credentials, for the error message when there are none.
func driversWithCredentials(drivers []providers.Driver) (found []providers.Driver, advice string) {
	advice = "  to look around first:  roster --demo ls\n"
	for _, driver := range cloudDrivers(drivers) {
		if driver.Ambient != nil && driver.Ambient() {
			found = append(found, driver)
		}
		advice += fmt.Sprintf("  %-22s %s\n", "to use "+strings.ToUpper(driver.Name)+":", driver.Setup)
	}
	return found, advice
}
