// Package check tells whether nodes are fit for jobs, and what they are made of. It
// needs no agent: a node gets one ssh session, in which small shell scripts run side by side.
//
// Start with cluster.Cluster.Checker, which returns a [Client] with the site's settings.
// [Client.Run] gives each node a [Report] of [Finding] values, and [Client.Facts] reads
// values such as the kernel's version. A [Check] of your own goes into a [Request].
//
// Nothing is written on a node. A script that hangs costs only its own check, and is
// not started again while a process of it is stuck in the kernel.
package check
