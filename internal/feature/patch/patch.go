// Package patch upgrades a host's packages, with apt, dnf or yum.
//
// One script, in the folder scripts, does all that is done on the host. It runs up to three times: to download before
// the host is drained, to upgrade as a durable command, and to report what has changed.
package patch

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/internal/base/simulated"
	"github.com/cloudroster/roster/internal/engine/packages"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed scripts
var scripts embed.FS

var script = []byte(shscript.Load(scripts, "scripts/common.sh", "scripts/apt.sh", "scripts/rpm.sh", "scripts/main.sh"))

// The modes of the script.
const (
	modeCheck    = "check"
	modeDownload = "download"
	modeUpgrade  = "upgrade"
	modeReport   = "report"
)

const (
	// defaultTimeout applies to the download, and again to the upgrade.
	defaultTimeout = time.Hour
	// reportTimeout bounds the report that directly follows the upgrade.
	reportTimeout = 2 * time.Minute
)

// Prepare sets up p to patch hosts. It is the [fleet.Kind] for the command "patch".
func Prepare(_ *fleet.Fleet, p *fleet.Prepared) error {
	work := patcher{*p.Spec.Work.Patch}
	p.Needs.DefaultTimeout = defaultTimeout
	if work.Check {
		p.Work = work.check
		return nil
	}
	p.Needs.Download = work.download
	p.Work = work.upgrade
	if p.Spec.Rollout.RebootIfNeeded {
		p.Needs.RebootNeeded = work.rebootNeeded
	}
	p.Needs.Verify = work.updateReport
	return nil
}

// A patcher does one patch on any number of hosts.
type patcher struct{ spec.Patch }

func (p patcher) check(ctx context.Context, s *fleet.Session) error {
	plan, err := p.plan(ctx, s, modeCheck)
	if err != nil {
		return err
	}
	installsKernel := slices.ContainsFunc(plan.Packages, func(c packages.Change) bool { return isKernel(c.Name) })
	plan.RebootNeeded = plan.RebootNeeded || installsKernel
	s.SetPatch(plan)
	s.WouldChange = plan.HasWork() || plan.RebootNeeded
	return nil
}

func (p patcher) download(ctx context.Context, s *fleet.Session) (hasWork bool, err error) {
	report, err := p.plan(ctx, s, modeDownload)
	if err != nil {
		return false, err
	}
	hasWork = report.HasWork()
	report.Check = false
	report.Packages = nil // none is installed yet
	s.SetPatch(report)
	return hasWork, nil
}

// plan refreshes the package lists, and returns what an upgrade would do.
func (p patcher) plan(ctx context.Context, s *fleet.Session, mode string) (packages.Report, error) {
	a, err := p.ask(ctx, s, mode)
	if err != nil {
		return packages.Report{}, err
	}
	report := packages.Report{
		Check:        true,
		SecurityOnly: p.Security,
		Packages:     a.pendingChanges(),
		Held:         a.held(),
		Unfinished:   a.unfinished,
	}
	a.addKernel(&report)
	report.UnmatchedExcludes, err = checkExclusions(p.Exclude, s.Host.Name, a)
	return report, err
}

func (p patcher) upgrade(ctx context.Context, s *fleet.Session) error {
	report := reportOf(s)
	report.Stale = true
	s.SetPatch(report)
	_, err := p.run(ctx, s, modeUpgrade)
	if status := sshrun.ResultOf(err).Status; status == sshrun.OK || status == sshrun.Failed {
		ctx, cancel := context.WithTimeout(ctx, reportTimeout)
		defer cancel()
		_ = p.updateReport(ctx, s) // if this fails, the report stays stale, and a later stage asks again
	}
	return err
}

func (p patcher) rebootNeeded(ctx context.Context, s *fleet.Session) (bool, error) {
	if report := reportOf(s); report.Stale || !report.IsFromThisProcess { // someone may have rebooted it since
		if err := p.askReport(ctx, s); err != nil {
			return false, err
		}
	}
	return reportOf(s).RebootNeeded, nil
}

// updateReport asks the host what the run has changed, unless the report is known to be current.
func (p patcher) updateReport(ctx context.Context, s *fleet.Session) error {
	if !reportOf(s).Stale && !s.Rebooted() {
		return nil
	}
	return p.askReport(ctx, s)
}

func (p patcher) askReport(ctx context.Context, s *fleet.Session) error {
	a, err := p.ask(ctx, s, modeReport)
	if err != nil {
		return fmt.Errorf("its packages could not be listed: %w", err)
	}
	report := reportOf(s)
	report.Unfinished = false
	if hasRecord := a.before != nil; hasRecord {
		report.Stale = false
		report.Packages = a.installedChanges()
		report.KeptFiles = a.keptFiles
	}
	a.addKernel(&report)
	s.SetPatch(report)
	return nil
}

func reportOf(s *fleet.Session) packages.Report {
	if s.Patch() == nil {
		return packages.Report{}
	}
	return *s.Patch()
}

// ask runs the script in a mode that ends with the host's state.
func (p patcher) ask(ctx context.Context, s *fleet.Session, mode string) (*answer, error) {
	a, err := p.run(ctx, s, mode)
	if err == nil && (!a.complete || len(a.installed) == 0) {
		return nil, errors.New("the host's list of packages is incomplete")
	}
	return a, err
}

// run runs the script, and reads its answer.
func (p patcher) run(ctx context.Context, s *fleet.Session, mode string) (*answer, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout := capped.Strict{Limit: maxAnswer}
	if mode != modeUpgrade { // an upgrade must be followed to its end, whatever it prints
		stdout.OnFull = stop
	}
	err := p.runScript(ctx, s, mode, &stdout)
	if stdout.Full {
		return nil, errAnswerTooLong
	}
	a := parseAnswer(string(stdout.Bytes))
	if a.failure != "" && (err == nil || sshrun.CommandExit(err) != nil) {
		return nil, errors.New(a.failure)
	}
	return a, err
}

func (p patcher) runScript(ctx context.Context, s *fleet.Session, mode string, stdout io.Writer) error {
	scope := "all"
	if p.Security {
		scope = "security"
	}
	args := []string{mode, s.RunID(), scope, strings.Join(p.Exclude, ",")}
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	if conn.IsSimulated() {
		played, err := conn.AskSimulated(simulated.PatchRequest, strings.Join(args, "\n"))
		_, _ = io.WriteString(stdout, played)
		return err
	}
	cmd := sshrun.Command{As: s.As.Root(), Stdout: stdout, Stderr: s.Stderr, AllowBackground: true}
	for _, arg := range args {
		cmd.Line += " " + sshrun.Quote(arg)
	}
	if mode == modeUpgrade {
		return s.RunDurably(ctx, cmd, script)
	}
	return conn.RunScript(ctx, script, cmd)
}
