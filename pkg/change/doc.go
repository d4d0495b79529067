// Package change is the safety gate that every change to a cluster passes.
//
// [Prepare] turns names into machines, refuses protected and unknown hosts, lets
// the action make its own read-only checks, and returns a [Plan]. That is all a
// dry run does. [Plan.Apply] asks, writes the audit record, does the work once
// and records each node's outcome. The work is private to the plan, so there is
// no way around the gate.
//
// An action that stops or starts nodes also makes a [Guard]. The guard keeps the action
// from nodes that have jobs, that a rolling run holds, or that are armed for a reinstall.
package change
