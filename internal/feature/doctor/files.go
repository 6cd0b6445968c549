package doctor

import (
	"errors"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// checkFiles checks the files that the config names or holds.
func (d *Doctor) checkFiles() {
	keys, certificates := namedFiles(d.Config.Layers())
	for _, same := range alike(keys, func(key roster.Setting[string]) string { return key.Value }) {
		d.Report(checkKeyFile(same[0]))
	}
	for _, same := range alike(certificates, func(c roster.Setting[string]) string { return c.Value }) {
		_, err := os.Stat(same[0].Value)
		d.Report(Verdict("key", same[0].Value, "a certificate", err, "put it there, or correct its path in "+same[0].Origin.String()))
	}
	if d.Config.Dir != "" {
		d.checkFolder()
	}
}

func namedFiles(layers []*roster.Layer) (keys, certificates []roster.Setting[string]) {
	for _, layer := range layers {
		for _, key := range []*roster.Setting[string]{layer.PrivateKey, layer.GatewayKey} {
			if key != nil && key.Value != roster.AgentOnly {
				keys = append(keys, *key)
			}
		}
		keys = append(keys, optionFiles(layer.SSHOptions, "IdentityFile")...)
		certificates = append(certificates, optionFiles(layer.SSHOptions, "CertificateFile")...)
	}
	return keys, certificates
}

// optionFiles leaves out a path with a token or a variable in it, which only a login can fill in.
func optionFiles(options *roster.Setting[[]string], name string) (files []roster.Setting[string]) {
	if options == nil {
		return nil
	}
	for _, option := range options.Value {
		if key, value, _ := sshopt.Cut(option); strings.EqualFold(key, name) && !strings.ContainsAny(value, "%$") && value != "none" {
			files = append(files, roster.Setting[string]{Value: paths.Abs(sshopt.Unquote(value)), Origin: options.Origin})
		}
	}
	return files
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
		keyring := login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")}
		defer keyring.Close()
		_, absent := keyring.Credentials(login.Identity{Files: []string{key.Value}})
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
	library, tasksErr := tasks.Open(d.Config)
	report("tasks", 0, tasksErr)
	if tasksErr == nil {
		d.folderRules = library.Rules(nil)
		files, errs := library.Check()
		report("tasks", files, errs...)
		files, errs = library.CheckLayers()
		report("parameters", files, errs...)
	}
	scheduler, err := schedule.Open(schedule.Options{Fleet: d.Fleet})
	if err == nil {
		d.folderRules = append(d.folderRules, scheduler.Rules()...)
		err = scheduler.Broken()
		if tasksErr == nil {
			report("schedules", 0, scheduler.CheckJobs(library)...)
		}
	}
	report("schedules", 0, err)
}
