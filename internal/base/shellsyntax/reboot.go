package shellsyntax

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FindReboot returns the first command in a script that reboots its host, or "".
// A mere mention does not count, as in "echo reboot" or "last reboot".
func FindReboot(script string) (found string) {
	for _, statement := range statements(script) {
		syntax.Walk(statement, func(node syntax.Node) bool {
			if call, isCall := node.(*syntax.CallExpr); isCall && found == "" {
				found = rebootIn(words(call))
			}
			return found == ""
		})
	}
	return found
}

var (
	// wrappers are programs that run the command which follows their own options.
	wrappers = []string{"sudo", "doas", "exec", "nohup", "env", "setsid", "nice", "timeout", "systemd-run", "busybox"}
	shells   = []string{"sh", "bash", "dash", "zsh", "ksh", "su"}

	// wrapperArgument matches an option, an assignment, or a number such as timeout's.
	wrapperArgument = regexp.MustCompile(`^(-|\w+=|[\d.]+[smhd]?$)`)
	commandOption   = regexp.MustCompile(`^-[a-z]*c$`)
	rebootOption    = regexp.MustCompile(`^(-[a-zA-Z]*r[a-zA-Z]*|--reboot)$`)
)

// rebootIn is like FindReboot for the words of one command. It looks inside wrappers, eval and "sh -c".
func rebootIn(command []string) string {
	if len(command) == 0 {
		return ""
	}
	program := path.Base(command[0])
	args := command[1:]
	switch {
	case slices.Contains(wrappers, program):
		return rebootIn(skipOptions(args))
	case program == "eval":
		return FindReboot(strings.Join(args, " "))
	case slices.Contains(shells, program):
		if at := slices.IndexFunc(args, commandOption.MatchString); at >= 0 && at+1 < len(args) {
			return FindReboot(args[at+1])
		}
	case reboots(program, args):
		return strings.Join(command, " ")
	}
	return ""
}

// skipOptions drops the options at the start of args. For the arguments "-u root reboot" of sudo, it returns "reboot".
func skipOptions(args []string) []string {
	for len(args) > 0 && wrapperArgument.MatchString(args[0]) {
		if (args[0] == "-u" || args[0] == "-g") && len(args) > 1 { // a user or a group follows
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

func reboots(program string, args []string) bool {
	switch program {
	case "reboot":
		return true
	case "shutdown":
		return slices.ContainsFunc(args, rebootOption.MatchString)
	case "systemctl":
		verb := skipOptions(args)
		return len(verb) > 0 && slices.Contains([]string{"reboot", "soft-reboot", "kexec"}, verb[0])
	case "init", "telinit":
		return slices.Contains(args, "6")
	}
	return false
}
