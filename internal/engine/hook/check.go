package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/cloudroster/roster/internal/base/paths"
)

// programPath matches the start of a command whose program is a plain path.
var programPath = regexp.MustCompile(`^\s*([\w.-]*/[\w./-]+)(\s|$)`)

func programOf(command string) string {
	if match := programPath.FindStringSubmatch(command); match != nil {
		return match[1]
	}
	return ""
}

// interpretedScript matches the start of a command such as "sh drain.sh".
var interpretedScript = regexp.MustCompile(`^\s*(?:(?:ba|da|k|z)?sh|python[\d.]*|perl|ruby|node)\s+([\w./][\w./-]*)(\s|$)`)

// File returns the path of the program or script that a command starts with, or "" if it has none.
func File(command string) string {
	if match := interpretedScript.FindStringSubmatch(command); match != nil {
		return match[1]
	}
	return programOf(command)
}

// Check returns an error if a command that is to run in dir starts with a program or a script that is not there.
// Otherwise a mistyped after hook would show only once a host had been drained.
func Check(command, dir string) error {
	program := File(command)
	if program == "" {
		return nil
	}
	path := paths.From(dir, program)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.IsAbs(program):
		return fmt.Errorf("there is no %s", program)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("it runs in %s, and there is no %s there", paths.From(dir, "."), program)
	case err != nil:
		return err
	case program != programOf(command): // its interpreter only reads it
	case info.IsDir() || unix.Access(path, unix.X_OK) != nil:
		return fmt.Errorf("%s is not executable", path)
	}
	return nil
}
