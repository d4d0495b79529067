// Package provision takes nodes from power-on to a configured system: DHCP, boot links, secrets,
// cinc, and the reinstall that joins them.
//
// A reinstall is a [Workflow] of stages. Add your own with [Workflow.After], put it behind the
// safety gate with [Workflow.Plan], watch it with package progress, and stop it by cancelling its
// context. A [Rolling] takes the nodes of a cluster in production through a workflow, a few at a
// time. [Journals] lists the runs of both kinds. Package cluster sets all of this up from a site's
// configuration.
package provision
