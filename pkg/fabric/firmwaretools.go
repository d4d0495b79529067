package fabric

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// eachDevice runs a program with -d for the adapter in $1, or else for each one.
// It goes on after a failure, since one adapter may lack what another has.
const eachDevice = searchSbin + `devices=$1 program=$2 status=0
shift 2
[ -n "$devices" ] || devices=$(ibstat -l) || exit
for device in $devices; do
	echo "` + deviceMark + `$device"
	"$program" -d "$device" "$@" </dev/null || status=$?
done
exit "$status"`

const deviceMark = "@device "

var (
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")
	complaint = regexp.MustCompile(`(?m)^\s*-E- *(.*)`)
)

// onDevices runs one of the firmware tools, and gives parse what it printed for
// each adapter.
func onDevices[T any](ctx context.Context, a *Adapters, node string, tool transport.Command,
	parse func(device, text string) []T,
) (found []T, _ error) {
	command := transport.Script(eachDevice, append([]string{a.Device}, tool.Argv...)...)
	command.RunToEnd = tool.RunToEnd
	out, err := a.output(ctx, node, tool.Argv[0], command)
	var complaints []string
	sections := strings.Split(colour.ReplaceAllString(out, ""), deviceMark)[1:]
	for _, section := range sections {
		device, text, _ := strings.Cut(section, "\n")
		found = append(found, parse(device, text)...)
		if m := complaint.FindStringSubmatch(text); m != nil {
			complaints = append(complaints, device+": "+m[1])
		}
	}
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && complaints != nil {
		exit.Said = strings.Join(complaints, "\n") // the tools complain on stdout, among all else
	} else if err == nil && len(sections) == 0 {
		err = errNoAdapter
	}
	return found, err
}
