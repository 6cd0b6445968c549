// Package sshrun runs commands over an SSH connection. It knows nothing about clouds or config files. To work with a
// fleet, start at package roster/fleet.
//
// A [Conn] is a connection that has logged in to one host, and [Conn.Run] runs a [Command] there, under any login
// shell. A [Remote] holds a host's connection, reconnects if it drops, and gives each piece of work exactly one
// [Result].
//
// The subpackages do the rest: login makes a connection, hostkey decides whether to trust a host, and transfer copies
// files.
//
// Three rules hold throughout:
//   - Every wait ends when its context does.
//   - A command that may have started is never started again.
//   - Success needs an exit status from the host. Without one, the result is [Lost].
package sshrun
