package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// beforeLogin warns and asks for passwords. Call it once the hosts are chosen, before any is dialled.
func (o *opener) beforeLogin(ctx context.Context, hosts []*roster.Host) error {
	if o.flags.demo { // logged as an error, so that -q does not hide it
		o.Log.Error("demo: commands really run on this machine, as you, in temporary folders")
	}
	if o.flags.askPass {
		if err := o.askOnce(ctx, &o.password, "--ask-pass", "SSH password"); err != nil {
			return err
		}
	}
	o.givePassword(hosts)
	o.dialling.Store(true)
	return nil
}

func (o *opener) askOnce(ctx context.Context, secret *roster.Secret, flag, question string) error {
	if *secret != "" {
		return nil
	}
	answer, err := o.Ask(ctx, flag, question)
	*secret = roster.Secret(answer)
	return err
}

// givePassword gives the hosts and their jump hosts any password that was asked for.
func (o *opener) givePassword(hosts []*roster.Host) {
	if o.password != "" {
		for _, h := range roster.WithJumps(hosts) {
			h.Password = o.password
		}
	}
}

func (o *opener) refuseDemoSudo(sudo bool) error {
	if o.flags.demo && sudo {
		return errors.New("--sudo is refused with --demo, because it would be sudo on this machine")
	}
	return nil
}

// selectOne returns the only host of a target.
func selectOne(ctx context.Context, f *fleet.Fleet, selector string) (*roster.Host, error) {
	hosts, err := f.Select(ctx, selector)
	if err != nil {
		return nil, err
	}
	if len(hosts) > 1 {
		return nil, tooMany(selector, hosts)
	}
	return hosts[0], nil
}

func tooMany(selector string, hosts []*roster.Host) error {
	return fmt.Errorf("%q matches %d hosts, and this takes one: %s", selector, len(hosts), target.Brief(roster.Names(hosts)))
}

// hostError reports the result of a command that has one host and no summary.
func hostError(name string, result sshrun.Result) error {
	if result.Err == nil {
		return nil
	}
	message := fmt.Sprintf("%s: %s: %s", name, result.Status, escape.Line(result.Err.Error()))
	if next := report.NextStep(result); next != "" && result.Status == sshrun.Unreachable {
		message = strings.TrimSuffix(message, "; "+next) + "\nnext: " + next
	}
	return withStatus(worseStatus(exitOK, result.Status), errors.New(message))
}
