package check

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A Check is a script for the node, and the way to judge what it prints. Only Name and
// Script must be set.
type Check struct {
	// Name consists of letters, digits, and "-", "_" or ".".
	Name        string
	Description string
	// Script is run by sh, with no input. It must only read, since it passes no gate.
	Script string
	// Judge turns the script's output into findings, whose Check it may leave empty. It
	// returns an OK finding for a pass, and nothing if the check does not apply to the
	// node. It is called for many nodes at once, and never for a script that hung.
	//
	// If Judge is nil, the check passes when the script exits 0, and the script's last
	// line is the evidence.
	Judge func(Output) []Finding
	// Remedy is for a script that hung, and for one that fails without a Judge.
	Remedy Remedy
	// Nodes, if set, returns the only nodes that the check is for.
	Nodes func(context.Context) (nodeset.Set, error)
	// Off, if set, is why the check does not run. A request that names the check fails with it.
	Off error

	// builtIn says that Script is the body of a function in the session's own shell.
	builtIn bool
	// usesSlurm says that Judge reads what Slurm expects.
	usesSlurm bool
	// judgesHangs says that Judge also takes the output of a script that hung.
	judgesHangs bool
}

// Output is what the script of a check has left on one node. Do not trust it to be well formed.
type Output struct {
	Node string
	// Lines are those of stdout and stderr that are not empty, each cut at 2,000 bytes.
	// A script that prints more than 20,000 lines or 4 MiB is not judged, and is Unknown.
	Lines []string
	Exit  int

	// slurm is what Slurm expects of the node, or nil.
	slurm *Expected
	// slurmAnswered is false if there is no Slurm, or if slurmErr says why it could not be asked.
	slurmAnswered bool
	slurmErr      error
	// hung says that the script had not ended after timeout.
	hung    bool
	timeout time.Duration
	// sent and received are this machine's times at which the session began, and at
	// which the script's first line came.
	sent, received time.Time
}

// LastLine returns the last of the lines, or "".
func (o Output) LastLine() string {
	if len(o.Lines) == 0 {
		return ""
	}
	return o.Lines[len(o.Lines)-1]
}

// Expected is what Slurm's configuration says that a node has.
type Expected struct {
	// MemoryMiB is the node's RealMemory.
	MemoryMiB int
	// GRES is as Slurm writes it, such as gpu:h100:4(S:0-1).
	GRES string
}

// BuiltIn returns the checks that come with the package. The check nhc is Off, since a
// site's NHC may kill processes.
func BuiltIn() []Check {
	return []Check{
		gpuCheck(), kernelCheck(), memoryCheck(), mountsCheck(), diskCheck(), clockCheck(), servicesCheck(), fabricCheck(), nhcCheck(),
	}
}

var validName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// CheckName refuses a text that cannot be the name of a check or of a fact.
func CheckName(name string) error {
	// A request for the checks "all" asks for every check.
	if !validName().MatchString(name) || name == "all" {
		return fault.Errorf(fault.Usage,
			`%q cannot be a name; use up to 64 letters, digits, "-", "_" and ".", and not the word "all"`, name)
	}
	return nil
}

// probe returns what runs on the node for the check.
func (c Check) probe() probe {
	return probe{name: "check " + c.Name, script: c.Script, inline: c.builtIn, lastLineOnly: c.Judge == nil}
}

// findings judges what the check's probe has left.
func (c Check) findings(answer *answer, output Output) []Finding {
	output.Lines = answer.lines
	output.Exit = answer.exit
	output.received = answer.firstLineAt
	output.hung = answer.ending == unfinished

	switch {
	case answer.ending == tooLong:
		return []Finding{unknown("%s", answer.trouble(output.timeout))}
	case answer.ending == stuck || output.hung && !c.judgesHangs:
		return []Finding{hung(c.Remedy, "%s", answer.trouble(output.timeout))}
	case c.Judge != nil:
		return c.Judge(output)
	case output.Exit == 0:
		return []Finding{passed("%s", output.LastLine())}
	}
	evidence := cmp.Or(output.LastLine(), fmt.Sprintf("exit %d", output.Exit))
	return []Finding{failure(c.Remedy, "%s", evidence)}
}

func hung(remedy Remedy, format string, args ...any) Finding {
	f := failure(remedy, "hung: "+format, args...)
	f.Hung = true
	return f
}
