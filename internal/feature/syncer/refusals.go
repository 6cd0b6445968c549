package syncer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"al.essio.dev/pkg/shellescape"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/roster"
)

// checkEnvironmentKept refuses to drop a cloud that the last sync listed. With no config, the clouds
// are those whose credentials are in the environment, and cron's environment often lacks some.
func (r *run) checkEnvironmentKept() error {
	if r.Writer.Config.Path != "" || r.Force {
		return nil
	}
	for _, driver := range r.Writer.Drivers {
		if !driver.Ambient() && len(r.record.listings(roster.Source{Provider: driver.Name})) > 0 {
			return fmt.Errorf(
				"the last sync listed %s, %w; set them, or drop its hosts with --force",
				driver.Name,
				ErrNoCredentials,
			)
		}
	}
	return nil
}

// checkShrink refuses a result that is empty, or much smaller than the file.
func (r *run) checkShrink(before, after int) error {
	const tolerated = 5
	switch lost := before - after; {
	case r.Force:
	case after == 0 && before > 0:
		return fmt.Errorf("%w: the result is empty and %s is not; if that is right, use --force", ErrRefused, r.File)
	case lost > tolerated && lost*100 > before*r.MaxShrink:
		return fmt.Errorf("%w: %s would fall from %d hosts to %d, by more than --max-shrink %d%%; if that is right, use --force",
			ErrRefused, r.File, before, after, r.MaxShrink)
	}
	return nil
}

// checkOrigin refuses to replace a file that was made with another format, target, account or region.
func (r *run) checkOrigin(old, now *stamp) error {
	difference := cmp.Or(old.checkCommand(now), old.checkScopes(now))
	if difference == nil || r.Force {
		return nil
	}
	return fmt.Errorf("%w: the sync that wrote %s had %w; if that is right, use --force", ErrRefused, r.File, difference)
}

// checkPrivate refuses, even with Force, to put a secret in a file that every account can read.
// It does not change the mode itself, because the roster's consumer may run as another account.
func (r *run) checkPrivate(rendered render.Roster) error {
	info, err := os.Stat(r.File)
	if !rendered.Secret || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || info.Mode()&render.OthersAccess == 0 {
		return err
	}
	return fmt.Errorf("%w: the roster holds a secret, and every account can read %s; run: chmod o-rwx %s "+
		"(if another account needs the roster, also run: chgrp ITS-GROUP %[3]s)", ErrRefused, r.File, shellescape.Quote(r.File))
}
