// Package repair returns to service the nodes that Slurm has drained or down for a reason that a
// machine gave. Each node climbs a ladder: checks, a reboot, a power cycle and, if that is allowed, a
// reinstall. It is resumed as soon as the checks pass, and is otherwise left drained with a reason that
// says what was found and tried.
//
// Start with [Repair.Plan]. The work is a rolling run of package provision, with that run's loop,
// journal and guard. [Repair.Rolling] sets up a run that was cut off, to resume or abort it.
package repair
