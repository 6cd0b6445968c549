// Package sshrun runs commands over an SSH connection. It knows nothing of clouds or configs; for those,
// start at package roster/fleet.
//
// A [Conn] is a login on one host, and [Conn.Run] runs a [Command] there, under any login shell. A [Remote] holds
// a host's connection, replaces it if it drops, and gives each piece of work exactly one [Result].
//
// The packages below this one do the rest: login makes a connection, hostkey decides whether to trust a host,
// and transfer copies files.
//
// Three rules hold throughout:
//   - Every wait ends with its context.
//   - A command that may have started is never started again.
//   - Success needs an exit status from the host. Without one, the result is [Lost].
package sshrun
