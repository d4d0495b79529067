package relay

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// task is the script that runs on each node. $1 is the number of seconds between heartbeats.
const task = `exec 4>&2 2>/dev/null; cd ~root || cd /; ` +
	// It names its node, and waits for the command.
	`echo "ready $SLURMD_NODENAME"; IFS= read -r line || exit 0; ` +
	// Output travels as base64, because srun's labels add and move line ends.
	// One dd for each read passes the output on as it comes.
	`encode() { while chunk=$(dd bs=48k count=1 | base64) && [ -n "$chunk" ]; do echo "$chunk"; done; }; ` +
	// The heartbeats go on in the background while the command runs.
	`while [ "$1" != 0 ] && sleep "$1" >/dev/null 4>&- && kill -0 $$; do echo ` + beat + `; done & ` +
	`{ setsid sh -c "$line" 2>&1 >&3 3>&- 4>&- | encode >&4; } 3>&1 | encode; ` +
	// The task reads what the command has left of the input. If it ended sooner, srun would keep this
	// node's share and starve the other nodes, or fail to write it and abort the step.
	`cat >/dev/null; kill $!`

// command returns the command that prints srun's process ID and then runs srun.
func (s *step) command() transport.Command {
	argv := []string{"sh", "-c", `echo "pid: $$"; exec "$@"`, "sh", "env"}
	for _, name := range unwantedVariables {
		argv = append(argv, "-u", name)
	}
	export := "--export=ALL"
	if s.relay.HasHooks {
		// The hooks of srun itself get srun's environment, and those of a task get the exported one.
		id := strconv.FormatUint(unusedJobID(), 10)
		argv = append(argv, "SLURM_JOB_ID="+id, "SLURM_JOBID="+id)
		export += ",SLURM_JOB_ID=" + id
	}

	nodes := nodeset.OfValid(slices.Collect(maps.Keys(s.members))...)
	count := strconv.Itoa(nodes.Len())
	beatSeconds := strconv.FormatFloat(s.relay.Beat.Seconds(), 'f', -1, 64)
	argv = append(argv,
		"srun", "--no-allocate", "--nodelist="+nodes.Hostlist(), "--nodes="+count, "--ntasks="+count,
		"--job-name=clusterctl", "--label", "--quiet", "--disable-status", "--input=all", "--chdir=/", "--mpi=none",
		"--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--cpu-bind=none", export,
		"sh", "-c", task, "sh", beatSeconds,
	)
	return transport.Command{Argv: argv}
}

// unwantedVariables would change the step, or add hooks to it, if root's profile sets them.
var unwantedVariables = []string{
	"SLURM_UNBUFFEREDIO", "SLURM_JOB_ID", "SLURM_JOBID",
	"SLURM_PROLOG", "SLURM_EPILOG", "SLURM_TASK_PROLOG", "SLURM_TASK_EPILOG",
}

// unusedJobID returns an ID from the range that Slurm keeps for steps with no
// allocation. No real job has it, so a hook that cleans up after it removes nothing.
func unusedJobID() uint64 {
	const (
		first = 0xffff0000
		last  = 0xfffffffd
	)
	return first + rand.Uint64N(last-first)
}
