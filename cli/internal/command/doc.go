// Package command is the command tree. A command is a struct of flags with one
// of three shapes, and one runner does all the rest for it: dry run, question,
// progress, output and exit code.
//
// Where to look:
//
//   - tree.go lists the words at the top, such as node or bmc. The commands below each
//     word are in the files that start with that word.
//   - shapes.go has the three shapes, and pending.go what a change hands to the runner.
//   - run*.go is the runner, and session*.go what a command may ask of the runner.
//   - parse*.go, flag*.go, help*.go and completion*.go deal with the command line.
//   - agent*.go runs commands for the MCP server. A new read command needs an entry in
//     agent_rules.go.
//   - run_last.go lists the commands that take nodes and yet do not set @last.
package command
