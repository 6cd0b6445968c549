// Package simulation holds only a test. It runs several people and scheduled jobs on the real engine at once, on a
// simulated clock and simulated hosts, and checks after every step that:
//
//  1. No two rollouts work on one host at once, and no host is restored while work runs on it.
//  2. No more hosts are out of service than a wave allows, counting those that earlier runs left.
//  3. Work that passed is never repeated. Work that may have started is repeated only on request.
//  4. A host that is out of service is always listed by status, and release gets it back.
//  5. No stage is reported as timed out or lost if the host can show that it finished.
//  6. Every change that --drain has made to the group is on record, and release undoes it.
//  7. The group keeps a healthy member unless an outage is allowed, and never has fewer members than its minimum.
//
// It does so with a local state folder, and with a bucket that several machines share. There, replies are lost, and a
// process that stalls is taken over. Such a process may start only the stage that it had recorded on each host.
package simulation
