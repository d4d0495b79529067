// Package bmc drives the service processors of a mixed fleet. Power, boot device, health,
// sensors, event log, inventory and the BMC's own restart and password are one API over Redfish
// and IPMI. Firmware versions, BIOS settings and raw resources need Redfish, and the console IPMI.
//
// Make a [Client] with [New]; an address and a password are all it needs. Its
// reads take a set of nodes, and give a result for each. Its changes are plans,
// which pass the gate of package change before anything is sent. [Client.BMC]
// gives one node's BMC, whose methods are building blocks: they ask for no confirmation,
// and know no protected hosts. Whatever stops or starts a node, in a plan or not, makes
// the checks of [Options.Checks] for jobs and for armed nodes.
//
// To restart a node, use [Client.PlanPower]. [Client.PlanRestart] restarts its BMC.
//
// # What is sent
//
// A read tries each protocol of [Endpoint.Order] until one answers. A change tries the
// next protocol only if no service was found on the one before; the restart of a BMC does so
// whenever nothing was sent. No further protocol is tried after a refused password
// ([fault.ErrAuth]) or a changed certificate ([fault.ErrTrust]).
//
// A change is never sent twice. Its error is marked [fault.ErrNotSent] if it is safe to
// repeat, and [fault.ErrOutcomeUnknown] if it may have been carried out. What a machine
// cannot do is marked [errors.ErrUnsupported].
//
// Where firmware has no cycle, a node is powered off and then on. Once the off may
// have been sent, the end of the context does not stop the on.
//
// A BMC gets one request at a time from a Client, and no connection or session
// outlives a call.
package bmc
