package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/sshargs"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// checkFiles checks the files that the config names or holds.
func (d *Doctor) checkFiles() {
	keys, certificates := namedFiles(d.Config.Layers())
	path := func(file roster.Setting[string]) string { return file.Value }
	for _, uses := range groupBy(keys, path) {
		d.Report(checkKeyFile(uses[0]))
	}
	for _, uses := range groupBy(certificates, path) {
		d.Report(checkCertificateFile(uses[0]))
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

// optionFiles returns the files that one SSH option names, such as IdentityFile.
// It skips a path that holds a token or a variable, because those are expanded only at login.
func optionFiles(options *roster.Setting[[]string], name string) (files []roster.Setting[string]) {
	if options == nil {
		return nil
	}
	for _, option := range options.Value {
		key, value, _ := sshargs.Cut(option)
		isPlainPath := value != "none" && !strings.ContainsAny(value, "%$")
		if strings.EqualFold(key, name) && isPlainPath {
			path := paths.Abs(sshopt.Unquote(value))
			files = append(files, roster.Setting[string]{Value: path, Origin: options.Origin})
		}
	}
	return files
}

func checkCertificateFile(file roster.Setting[string]) Check {
	_, err := os.Stat(file.Value)
	fix := "put it there, or correct its path in " + file.Origin.String()
	return NewCheck("key", file.Value, "a certificate", err, fix)
}

func checkKeyFile(key roster.Setting[string]) Check {
	content, err := os.ReadFile(key.Value)
	if err != nil {
		return NewCheck("key", key.Value, "", err, "put the key there, or correct its path in "+key.Origin.String())
	}
	signer, err := ssh.ParsePrivateKey(content)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		return passed("key", key.Value, "encrypted")
	}
	if err == nil {
		return passed("key", key.Value, ssh.FingerprintSHA256(signer.PublicKey()))
	}
	// The file may be a public key, or refer to a key on a hardware token. Either works if the agent holds the key.
	keyring := login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")}
	defer keyring.Close()
	if _, agentErr := keyring.Credentials(login.Identity{Files: []string{key.Value}}); agentErr == nil {
		return passed("key", key.Value, "in the agent")
	}
	fix := "name a private key in " + key.Origin.String() + ", or add this one to an agent"
	return NewCheck("key", key.Value, "", err, fix)
}

// checkFolder checks the tasks, parameters and schedules. It reports nothing for those that the config does not use.
func (d *Doctor) checkFolder() {
	library, tasksErr := tasks.Open(d.Config)
	d.reportFolderErrors("tasks", tasksErr)
	if tasksErr == nil {
		d.folderRules = library.Rules(nil)
		files, errs := library.Check()
		d.reportFiles("tasks", files, errs)
		files, errs = library.CheckLayers()
		d.reportFiles("parameters", files, errs)
	}

	d.checkJobs()
	scheduler, err := schedule.Open(schedule.Options{Fleet: d.Fleet})
	if err != nil {
		d.reportFolderErrors("schedules", err)
		return
	}
	d.folderRules = append(d.folderRules, scheduler.Rules()...)
	d.hasDrainingJob = d.hasDrainingJob || scheduler.Drains()
	if tasksErr == nil {
		d.reportFolderErrors("schedules", scheduler.CheckJobs(library)...)
	}
	d.reportFolderErrors("schedules", scheduler.Broken())
}

// checkJobs checks the jobs under "jobs" in the config.
func (d *Doctor) checkJobs() {
	jobs, err := job.All(d.Config)
	if err != nil {
		d.reportFolderErrors("jobs", err)
		return
	}
	for _, j := range jobs {
		d.hasDrainingJob = d.hasDrainingJob || j.Spec.Rollout.Drain
		if j.Spec.Target != "" {
			d.folderRules = append(d.folderRules, j.Rule())
		}
		if err := cmp.Or(j.CheckHooks(), j.CheckCommand()); err != nil {
			d.reportFolderErrors("jobs", fmt.Errorf("job %s: %w", j.Name, err))
		}
	}
}

// reportFiles reports each error in some files or, if there is no error, how many files were checked.
func (d *Doctor) reportFiles(name string, files int, errs []error) {
	d.reportFolderErrors(name, errs...)
	if files > 0 && errors.Join(errs...) == nil {
		d.Report(passed(name, d.Config.Dir, english.Plural(files, "file", "")))
	}
}

// reportFolderErrors reports a failed check of the config folder for each error that is not nil.
func (d *Doctor) reportFolderErrors(name string, errs ...error) {
	for _, err := range errs {
		if err != nil {
			d.Report(NewCheck(name, d.Config.Dir, "", err, fixLine))
		}
	}
}
