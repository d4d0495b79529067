// Package clustertest runs a simulated cluster inside the process, for tests and
// for "clusterctl --demo". It needs no root and no ssh programs.
//
// Its hosts are real SSH servers on 127.0.0.1 with throwaway keys, so they are
// reached like any others: point clusterctl at [Cluster.ConfigDir], or ssh -F at
// [Cluster.SSHConfig]. There are compute nodes from exe0001 on, 16 to a rack, of
// which exe0042 has an older kernel; login01, the role login; and mgmt01, the
// protected role mgmt. The accounts are demo and root. No name is ever looked up,
// and the nodes' addresses in the inventory are never dialled.
//
// # Hosts
//
// Hosts run commands in a simulated shell, with simulated programs ("ls /usr/bin"
// lists them) and files of their own. They never start a process, send a signal
// or touch a file outside the cluster's scratch directory. An option or a shell
// feature that is not simulated is an error that says so. Signals cannot be
// caught, background jobs end with their session, and a session that runs more
// than 256 processes at once or nests 200 deep is killed. A host holds 256 MiB
// of files.
//
// # Slurm
//
// login01 has Slurm's clients. The partition main has all compute nodes, and debug the
// last two. With 64 nodes or more, jobs run on exe[0049-0058] and exe0060 is drained; a
// smaller cluster is idle. A test starts jobs of its own with sbatch --wrap "sleep N".
// They die if their node is rebooted or powered off.
//
// # Hardware
//
// The first 1,000 compute nodes have these:
//
//   - A BMC, which speaks Redfish alone and switches its node on and off. That of exe0013
//     is unhealthy.
//   - An outlet, that of their level, on both PDUs of their rack, such as pdu1-r01 and
//     pdu2-r01. With both off a node is down and its BMC drops every request. With power
//     back, it is as it was before.
//   - An InfiniBand adapter, on the switch of their rack. mgmt01 sees the fabric, from
//     which a node that is off is missing. The link of exe0027 has symbol errors, and
//     exe0042 has older firmware.
//
// # Reinstalls
//
// mgmt01 is the network boot and TFTP server. A node that its BMC starts from the network
// takes its link in /srv/pxesrv, and is back after [Options.RebootTime] with a new host
// key and without the files that clients had added. With no link it starts from its disk.
// The nodes that have a BMC also have cinc-solo.
package clustertest
