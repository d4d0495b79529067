// Package cluster is the front door: it reads a site's configuration and hands
// out what works on that site, set up as the configuration says.
//
// [Open] a Cluster, [Cluster.Select] nodes, and then read from them or plan a
// change. Every method named Plan puts its change behind the site's gate; see
// package change. The YAML documents are the stable interface to the settings.
//
// This package only turns settings into options. Each subject has an accessor,
// such as [Cluster.BMC], [Cluster.PDU] or [Cluster.Slurm], and the work is done in
// the subject's own package.
//
// # Where a change belongs
//
// The first word of a file's name is its subject, as in bmc.go, dns.go or rolling.go. The keys of
// the settings are in pkg/internal/config.
//
//   - cluster.go and options.go open a cluster. config_*.go shows, checks, imports and exports its
//     configuration.
//   - inventory*.go has what is known of each node, and naming*.go the names of its host and BMC.
//   - select*.go turns an expression into nodes. groups.go only sets up the group sources, which
//     are in pkg/internal/groups. The exceptions are @last in last*.go, and @saved in saved*.go.
//   - gate*.go has what every change must pass, guard.go what is asked before a node is stopped or
//     started, and restricted.go the limits of [Options.Restricted].
//   - ssh*.go reaches hosts, within limits.go. exec*.go and copy*.go work on many hosts, with the
//     values of template.go. via_slurm*.go does the same through Slurm.
//   - boot*.go, configure.go, provision.go, reinstall.go and rolling*.go set up package provision.
//   - state.go, team.go, cache.go and audit.go say where things are kept between commands.
package cluster
