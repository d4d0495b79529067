// Package cluster is the front door: it reads a site's configuration and hands
// out what works on that site, set up as the configuration says.
//
// [Open] a Cluster, [Cluster.Select] nodes, and then read from them or plan a
// change. Every method named Plan puts its change behind the site's gate; see
// package change. The YAML documents are the stable interface to the settings.
//
// This package only turns settings into options. Each subject has an accessor,
// such as [Cluster.BMC], [Cluster.PDU] or [Cluster.Slurm], in a file of the same
// name, and the work is done in the subject's own package.
package cluster
