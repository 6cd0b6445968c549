package sshrun

import "al.essio.dev/pkg/shellescape"

// This file fails a command that leaves a background process which is about to die unnoticed.
// It covers the two cases that roster cannot see from its own side. Both checks need Linux's /proc, and pass without it.

// heldOutputCheckWords find a process that holds the command's output. On other servers roster sees
// that the output stays open. Dropbear closes it, and the process dies at its next write.
var heldOutputCheckWords = backgroundCheck(`trap : HUP TERM; `+
	`count() { _n=0; for _f in /proc/[0-9]*/fd/[12]; do `+
	`[ $_f -ef /proc/$$/fd/1 -o $_f -ef /proc/$$/fd/2 ] && _n=$((_n+1)); done; }`,
	ErrBackground.Error()+"; start it with >FILE 2>&1")

// hangUpCheckWords find a process that will get SIGHUP when the terminal closes: one in this process group that does
// not ignore the signal. In /proc/PID/stat, the state, group and ignored signals are 1st, 3rd and 31st after the name.
var hangUpCheckWords = backgroundCheck(
	`fields() { { read -r _stat <$1; } 2>/dev/null && set -- ${_stat##*) } && _state=$1 _group=$3 _ignored=${31}; }; `+
		`fields /proc/$$/stat; _own=$_group; count() { _n=0; for _f in /proc/[0-9]*/stat; do `+
		`fields $_f && [ "$_group" = "$_own" -a "$_state" != Z ] && [ $((_ignored % 2)) = 0 ] && _n=$((_n+1)); done; }`,
	"the command left a background process that ends with the terminal; start it with nohup")

// backgroundCheck returns words that run the words which follow them, and then fail if more processes are at risk
// than before. definitions defines the function count, which sets _n to the number of those processes.
// A process has a second to make itself safe, because "nohup job &" returns before nohup has started.
func backgroundCheck(definitions, message string) string {
	script := definitions + `; count; _before=$_n; "$@"; _status=$?; ` +
		`for _wait in 0 1; do [ $_wait = 0 ] || sleep 1; count; [ $_n -le $_before ] && exit $_status; done; ` +
		`echo "roster: ` + message + `" >&2; exit 125`
	return shellescape.QuoteCommand([]string{"sh", "-c", script, "sh"})
}
