package doctor

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/schedule"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// checkFiles checks the config and what it names. It reports whether the providers can be opened.
func (d *Doctor) checkFiles() (ok bool) {
	c := d.Config
	d.Report(Check{"config", cmp.Or(c.Path, "none, so the environment is used"), OK,
		english.Plural(len(c.Providers), "provider", "") + ", " + english.Plural(len(c.Profiles), "profile", ""), ""})
	ok = true
	for _, p := range c.Providers {
		driver := d.Drivers[slices.IndexFunc(d.Drivers, func(driver providers.Driver) bool { return driver.Name == p.Driver })]
		if driver.Check == nil {
			continue
		}
		if err := driver.Check(providers.Config{Values: p.Options}); err != nil {
			ok = false
			d.Report(Verdict("config", "provider "+p.Name, "", p.Origin.Errorf("%w", err), ""))
		}
	}
	for _, keys := range alike(namedKeys(&c.Config), func(key roster.Setting[string]) string { return key.Value }) {
		d.Report(checkKeyFile(keys[0]))
	}
	if c.Dir != "" {
		d.checkFolder()
	}
	return ok
}

// namedKeys returns every private key that a setting names, whichever hosts it is for.
func namedKeys(c *roster.Config) (keys []roster.Setting[string]) {
	layers := slices.Concat(c.Defaults, c.Overrides)
	for _, p := range c.Providers {
		layers = append(layers, p.Layers...)
	}
	for _, p := range c.Profiles {
		layers = append(layers, p.Layers...)
	}
	for _, e := range c.Hosts {
		layers = append(layers, e.Layers...)
	}
	for _, layer := range layers {
		for _, key := range []*roster.Setting[string]{layer.PrivateKey, layer.GatewayKey} {
			if key != nil && key.Value != roster.AgentOnly {
				keys = append(keys, *key)
			}
		}
	}
	return keys
}

func checkKeyFile(key roster.Setting[string]) Check {
	content, err := os.ReadFile(key.Value)
	if err != nil {
		return Verdict("key", key.Value, "", err, "put the key there, or correct its path in "+key.Origin.String())
	}
	signer, err := ssh.ParsePrivateKey(content)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		return Check{"key", key.Value, OK, "encrypted", ""}
	}
	if err != nil {
		// A public key, or one on a hardware token, stands for a key in the agent.
		keyring := sshrun.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")}
		defer keyring.Close()
		_, absent := keyring.Credentials(sshrun.Identity{Files: []string{key.Value}})
		if absent == nil {
			err = nil
		}
		return Verdict("key", key.Value, "in the agent", err, "name a private key in "+key.Origin.String()+", or add this one to an agent")
	}
	return Check{"key", key.Value, OK, ssh.FingerprintSHA256(signer.PublicKey()), ""}
}

// checkFolder checks the tasks, parameters and schedules. What a config does not use gets no line.
func (d *Doctor) checkFolder() {
	const fix = "correct that line"
	report := func(name string, files int, errs ...error) {
		for _, err := range errs {
			if err != nil {
				d.Report(Verdict(name, d.Config.Dir, "", err, fix))
				files = 0
			}
		}
		if files > 0 {
			d.Report(Check{name, d.Config.Dir, OK, english.Plural(files, "file", ""), ""})
		}
	}
	library, err := tasks.Open(d.Config)
	report("tasks", 0, err)
	if err == nil {
		files, errs := library.Check()
		report("tasks", files, errs...)
		files, errs = library.CheckLayers()
		report("parameters", files, errs...)
	}
	scheduler, err := schedule.Open(schedule.Options{Config: d.Config})
	if err == nil {
		err = scheduler.Broken()
	}
	report("schedules", 0, err)
}
