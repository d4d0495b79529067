package check

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Hardware is what a node's kernel says of the machine. What it does not say is zero.
type Hardware struct {
	Vendor string
	Model  string
	Serial string
	BIOS   string
	// SerialHidden says that there is a serial number, which only root may read.
	SerialHidden bool
	CPU          string
	Sockets      int
	// CPUs counts hardware threads.
	CPUs int
	// MemoryBytes is what the kernel can use, a little less than is installed.
	MemoryBytes int64
}

// hardwareScript prints lines of "key: value", which is also the form of the
// kernel's own. Only lscpu can name an Arm processor.
const hardwareScript = `exec 2>/dev/null; export LC_ALL=C; dmi=/sys/class/dmi/id
for key in sys_vendor product_name product_serial bios_version; do
	value=; [ -r $dmi/$key ] && read -r value <$dmi/$key; printf '%s: %s\n' $key "$value"
done
[ -e $dmi/product_serial ] && ! [ -r $dmi/product_serial ] && echo hidden: yes
grep -m 1 -E '^(model name|cpu)[[:space:]]*:' /proc/cpuinfo || lscpu | grep -m 1 '^Model name:'
echo "threads: $(grep -c '^processor' /proc/cpuinfo)"
echo "sockets: $(grep '^physical id' /proc/cpuinfo | sort -u | wc -l)"
grep '^MemTotal:' /proc/meminfo; exit 0`

// Hardware asks the nodes what they are. The error is that of the results.
func (c *Client) Hardware(ctx context.Context, nodes nodeset.Set) (fanout.Results[Hardware], error) {
	options := c.fanout("read hardware")
	options.Timeout = c.options.Fanout.Timeout
	results := make(fanout.Results[Hardware], 0, nodes.Len())
	fanout.Exec(ctx, c.options.Runner, nodes, fanout.Job{
		Options: options,
		Argv:    transport.Script(hardwareScript).Argv,
		Target:  c.target,
		OnResult: func(r fanout.Result[fanout.Execution]) {
			results = append(results, hardwareResult(r))
		},
	})
	return results, results.Err()
}

// hardwareResult reads what hardwareScript has printed on one node.
func hardwareResult(r fanout.Result[fanout.Execution]) fanout.Result[Hardware] {
	result := fanout.Result[Hardware]{Node: r.Node, Err: r.Err, Took: r.Took}
	if r.Err == nil {
		result.Value = parseHardware(r.Value.Stdout.Reader())
	} else if said := r.Value.Stderr.LastLine(); said != "" {
		result.Err = fmt.Errorf("%w: %s", r.Err, said)
	}
	return result
}

func parseHardware(r io.Reader) Hardware {
	values := map[string]string{}
	lines := bufio.NewScanner(io.LimitReader(r, bufio.MaxScanTokenSize))
	for lines.Scan() {
		key, value, _ := strings.Cut(lines.Text(), ":")
		key = strings.ToLower(strings.TrimSpace(key))
		values[key] = strings.Join(strings.Fields(value), " ")
	}
	number := func(key string) int {
		n, _ := strconv.Atoi(strings.TrimSuffix(values[key], " kB")) // zero stands for unknown
		return n
	}
	return Hardware{
		Vendor:       values["sys_vendor"],
		Model:        values["product_name"],
		Serial:       values["product_serial"],
		BIOS:         values["bios_version"],
		SerialHidden: values["hidden"] != "",
		CPU:          cmp.Or(values["model name"], values["cpu"]),
		Sockets:      number("sockets"),
		CPUs:         number("threads"),
		MemoryBytes:  int64(number("memtotal")) * 1024,
	}
}
