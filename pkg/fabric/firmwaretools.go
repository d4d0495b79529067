package fabric

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// eachDevice runs a program with -d for the adapter in $1, or else for each one. The program
// is $2 if the node has it, and otherwise $3. It goes on after a failure, since one adapter
// may lack a feature that another has.
const eachDevice = searchSbin + `devices=$1 program=$2 status=0
if ! command -v "$2" >/dev/null; then
	command -v "$3" >/dev/null || { echo "neither $2 nor $3 is found; install NVIDIA's firmware tools or mstflint" >&2; exit 127; }
	program=$3
fi
shift 3
echo "` + programMark + `$program"
if [ -z "$devices" ]; then
	if command -v ibstat >/dev/null; then
		devices=$(ibstat -l) || exit
	else
		devices=$(ls /sys/class/infiniband 2>/dev/null)
	fi
fi
for device in $devices; do
	echo "` + deviceMark + `$device"
	"$program" -d "$device" "$@" </dev/null || status=$?
done
exit "$status"`

const (
	// programMark stands before the name of the program that was found.
	programMark = "@program "
	// deviceMark starts the output for each adapter.
	deviceMark = "@device "
)

// mstflintNames are the names that the package mstflint has for NVIDIA's firmware tools.
var mstflintNames = map[string]string{"mlxconfig": "mstconfig", "mlxlink": "mstlink"}

var (
	colour    = lazy.Regexp("\x1b\\[[0-9;]*m")
	complaint = lazy.Regexp(`(?m)^\s*-E- *(.*)`)
)

// A deviceOutput is what a firmware tool printed for one adapter.
type deviceOutput struct {
	device string
	text   string
}

// runOnDevices runs one of NVIDIA's firmware tools for each adapter of the node. It heeds
// the tool's Argv and RunToEnd. After a failure it still returns what was printed.
func (a *Adapters) runOnDevices(ctx context.Context, node string, tool transport.Command) ([]deviceOutput, error) {
	program := tool.Argv[0]
	fallback := mstflintNames[program]
	args := append([]string{a.Device, program, fallback}, tool.Argv[1:]...)
	command := transport.Script(eachDevice, args...)
	command.RunToEnd = tool.RunToEnd
	out, err := a.output(ctx, node, program, command)

	outputs := splitByDevice(out)
	if err == nil && len(outputs) == 0 {
		return nil, errNoAdapter
	}
	// The tools complain on stdout, among all else that they print.
	if exit, ok := errors.AsType[*transport.ExitError](err); ok {
		if strings.Contains(out, programMark+fallback+"\n") {
			exit.Program = fallback
		}
		if complaints := complaintsIn(outputs); complaints != "" {
			exit.Said = complaints
		}
	}
	return outputs, err
}

// splitByDevice splits the output of eachDevice, and drops its colours.
func splitByDevice(out string) []deviceOutput {
	var outputs []deviceOutput
	sections := strings.Split(colour().ReplaceAllString(out, ""), deviceMark)
	for _, section := range sections[1:] {
		device, text, _ := strings.Cut(section, "\n")
		outputs = append(outputs, deviceOutput{device: device, text: text})
	}
	return outputs
}

// complaintsIn returns a line for each adapter that has an error message.
func complaintsIn(outputs []deviceOutput) string {
	var lines []string
	for _, output := range outputs {
		if m := complaint().FindStringSubmatch(output.text); m != nil {
			lines = append(lines, output.device+": "+m[1])
		}
	}
	return strings.Join(lines, "\n")
}
