package cli

import (
	"context"
	"errors"

	"github.com/cloudroster/roster/roster"
)

// beforeLogin warns and asks for passwords. Call it once the hosts are chosen, before any is dialled.
func (o *opener) beforeLogin(ctx context.Context, hosts []*roster.Host) error {
	if o.flags.demo { // logged as an error, so that -q does not hide it
		o.Log.Error("demo: commands really run on this machine, as you; homes are temporary, but absolute paths are real")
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
