// Package journal stores what rolling runs and reinstalls do, so that another process can resume
// or abort them.
//
// A journal is one file of JSON lines: a header, and then one entry a line. There are two formats.
// A rolling run writes a [Header] and an [Entry] for each step, which add up to a [Rolling]. A
// reinstall of all nodes at once writes a [ReinstallHeader] and a [ReinstallEntry] for each step,
// which add up to a [Reinstall]. A [Store] finds, reads and creates the files.
//
// In the directory of a team, the same lines are spread over a file for each process that has worked
// on the run. See team_format.go.
//
// Journals outlive the program that wrote them. A format includes its keys, its events, and the
// names of stages and facts. Any change to those needs a new version, and the journals in
// provision/testdata/journals must stay readable.
package journal
