// Package provision takes nodes from power-on to a configured system: DHCP, boot links, secrets,
// cinc, and the reinstall that joins them.
//
// A reinstall is a [Workflow] of stages. Add your own with [Workflow.After], put it behind the
// safety gate with [Workflow.Plan], watch it with package progress, and stop it by cancelling its
// context. A [Rolling] takes the nodes of a cluster in production through a workflow, a few at a
// time. [Journals] lists the runs of both kinds. Package cluster sets all of this up from a site's
// configuration.
//
// # Where a change belongs
//
// The first word of a file's name is its subject, and the file of that name has the public type.
//
//   - workflow*.go has stages, and how they are planned, run and undone.
//   - reinstall*.go has the stages of a reinstall, and its journal and abort.
//   - rolling*.go has the rolling run. See below.
//   - journals*.go lists runs, and keeps them from overlapping. The stored formats are in internal/journal.
//   - booter.go and boot_*.go have what all boot services share. The services are in pxe*.go, grub*.go
//     and provisioner*.go.
//   - dhcp*.go reads the DHCP server. The parsers are in internal/dhcp.
//   - cinc.go and configure*.go configure an installed node.
//   - shell*.go runs commands on nodes, and await.go waits for a node.
//
// A rolling run has one loop, and a worker for each node that is out.
//
//   - rolling_options.go has the operator's choices. The journal stores them, so a new one also needs
//     a new version of its format.
//   - rolling_plan.go, rolling_resume.go and rolling_abort.go are the three ways into rolling_run.go.
//   - rolling_loop.go polls the [Scheduler]. After each poll, rolling_reconcile.go updates the nodes'
//     records, counts failures, and gives back the nodes that are done.
//   - rolling_next_nodes.go then decides which nodes are drained and started, and when.
//   - rolling_scheduler_updates.go sends the drains and resumes, with the texts of rolling_labels.go.
//   - rolling_worker*.go takes one node through the stages. Those of each [Task] are listed in
//     rolling_stages.go, and written in rolling_stage_*.go.
package provision
