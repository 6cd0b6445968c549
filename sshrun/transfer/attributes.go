package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/sshrun"
)

var keepAttributesScript = script("keep_attributes")

// needsAttributes reports whether a command should be run to give r the attributes of the file that it replaces.
func (f *Files) needsAttributes(r *replacement) bool { return r.old != nil && !f.sftpOnly.Load() }

// keepAttributes copies ACLs and extended attributes from the old files to the staged ones. SFTP cannot do this,
// so it runs commands. Anything that could not be kept is recorded in the replacement's warnings.
func (f *Files) keepAttributes(ctx context.Context, batch []*replacement) error {
	replaced := slices.DeleteFunc(slices.Clone(batch), func(r *replacement) bool { return !f.needsAttributes(r) })
	// Copying takes three processes for each file. For more than a few, it is faster to ask first which files need it.
	const fewFiles = 16
	if len(replaced) > fewFiles {
		replaced = f.withOtherAttributes(ctx, replaced)
	}
	started, err := f.copyAttributes(ctx, replaced)
	switch {
	case err == nil, started, ctx.Err() != nil, f.conn.Dropped():
		return err
	case f.conn.SwitchesUser(f.as), errors.Is(err, sshrun.ErrNoSession):
		f.conn.Note("the replaced files have lost any ACL or extended attributes, "+
			"because no command could be run: %v", err)
	default:
		f.sftpOnly.Store(true) // the copy itself still works with an SFTP-only account
	}
	return nil
}

// copyAttributes runs keep_attributes.sh on each file. It reports whether the host ran any of the script.
func (f *Files) copyAttributes(ctx context.Context, replaced []*replacement) (started bool, _ error) {
	if len(replaced) == 0 {
		return false, nil
	}
	sequence := sshrun.Sequence{Functions: keepAttributesScript, As: f.as, Helper: true}
	outputs := make([]capped.Buffer, len(replaced))
	for i, r := range replaced {
		outputs[i].Limit = 1000
		sequence.Steps = append(sequence.Steps, sshrun.Step{
			Line:   shellescape.QuoteCommand([]string{"keep", r.path, r.tempPath, octal(r.mode)}),
			Stdout: &outputs[i],
		})
	}
	done, err := f.conn.RunSequence(ctx, sequence)
	for i, r := range replaced[:done] {
		if fields := strings.Fields(string(outputs[i].Bytes)); len(fields) >= 3 {
			r.record(attributeReport{lsMode: fields[0], linkCount: fields[1], result: strings.Join(fields[2:], " ")})
		}
	}
	if sshrun.CommandExit(err) != nil && done < len(replaced) {
		r := replaced[done]
		return true, r.blame(fmt.Errorf("%s: copying its attributes has failed, so the old file stays", r.path))
	}
	return done > 0 || len(outputs[0].Bytes) > 0, err
}

func (r *replacement) record(report attributeReport) {
	r.warnings = report.warnings()
	r.aclIsSafe = report.aclIsSafe()
}

// An attributeReport is what keep_attributes.sh prints for one file.
type attributeReport struct {
	// lsMode and linkCount describe the old file, as "ls -l" prints them.
	// A "+" after the mode means an ACL, and an "@" means extended attributes.
	lsMode, linkCount string
	// result is "kept", "cannot", or cp's error message.
	result string
}

// warnings describes what the old file has and the new file lacks.
func (r attributeReport) warnings() (warnings []string) {
	if links, _ := strconv.Atoi(r.linkCount); links > 1 {
		warnings = append(warnings, "it had other names (hard links), and those keep the old content")
	}
	switch {
	case r.result == "kept":
	case r.result != "cannot":
		warnings = append(warnings, "its ACL or extended attributes may be lost: "+r.result)
	case strings.ContainsAny(r.lsMode, "+@"):
		warnings = append(warnings,
			"its ACL or extended attributes are lost, because that takes GNU cp and /proc on the host")
	}
	return warnings
}

// aclIsSafe reports whether the old file's ACL was copied, or there was none to copy.
func (r attributeReport) aclIsSafe() bool {
	return r.result == "kept" || !strings.Contains(r.lsMode, "+")
}

// octal formats a mode for chmod, as in "0644".
func octal(mode fs.FileMode) string {
	bits := uint32(mode.Perm())
	if mode&fs.ModeSetuid != 0 {
		bits |= 0o4000
	}
	if mode&fs.ModeSetgid != 0 {
		bits |= 0o2000
	}
	if mode&fs.ModeSticky != 0 {
		bits |= 0o1000
	}
	return fmt.Sprintf("%04o", bits)
}
