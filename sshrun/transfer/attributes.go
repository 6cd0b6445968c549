package transfer

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/sshrun"
)

//go:embed keep_attributes.sh
var scripts embed.FS

var keepAttributesScript = shscript.Load(scripts, "keep_attributes.sh")

// keepAttributes copies ACLs and extended attributes from the old files to the staged ones. SFTP cannot do this,
// so it runs a script. Anything that could not be kept is recorded in the replacement's warnings.
func (f *Files) keepAttributes(ctx context.Context, batch []*replacement) error {
	var replaced []*replacement
	var input strings.Builder
	for _, r := range batch {
		switch {
		case r.old == nil:
		case strings.Contains(r.path, "\n"):
			r.warnings = []string{"any ACL or extended attributes are lost, because its name holds a newline"}
		default:
			replaced = append(replaced, r)
			fmt.Fprintf(&input, "%s\n%s\n%s\n", r.path, r.tempPath, octal(r.mode))
		}
	}
	if len(replaced) == 0 || f.sftpOnly.Load() {
		return nil
	}
	output := capped.Buffer{Limit: 1 << 20}
	err := f.conn.Run(ctx, sshrun.Command{
		// The script is given the number of files, because it would never see EOF on a terminal.
		Line:   shscript.WithArgs(keepAttributesScript, strconv.Itoa(len(replaced))),
		Sh:     true,
		As:     f.as,
		Helper: true,
		Binary: true,
		Stdin:  strings.NewReader(input.String()),
		Stdout: &output,
	})
	// The script prints one line for each file, and stops at the first file that it has damaged.
	lines := strings.Split(string(output.Bytes), "\n")
	lines = lines[:min(len(lines), len(replaced))]
	switch {
	case err == nil:
	case ctx.Err() != nil, f.conn.Dropped():
		return err
	case sshrun.CommandExit(err) != nil:
		damaged := replaced[len(lines)-1]
		return fmt.Errorf("%s: copying its attributes damaged the new file, so the old one stays", damaged.path)
	case f.conn.SwitchesUser(f.as), errors.Is(err, sshrun.ErrNoSession):
		f.conn.Note("the replaced files have lost any ACL or extended attributes, "+
			"because no command could be run: %v", err)
	default:
		f.sftpOnly.Store(true) // the copy itself still works with an SFTP-only account
	}
	for i, line := range lines {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		report := attributeReport{lsMode: fields[0], linkCount: fields[1], result: strings.Join(fields[2:], " ")}
		replaced[i].warnings = report.warnings()
		replaced[i].aclIsSafe = report.aclIsSafe()
	}
	return nil
}

// An attributeReport is the line that keep_attributes.sh prints for one file.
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
