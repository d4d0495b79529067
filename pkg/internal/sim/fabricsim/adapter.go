package fabricsim

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// ChangeKind is recorded for each setting that is stored.
const ChangeKind = "adapter"

const device = "mlx5_0"

// An Adapter is the InfiniBand card of a host.
type Adapter struct {
	Host       *sim.Host
	Switch     int // the number of the leaf switch, which is also its LID
	SwitchPort int
	Firmware   string

	guid   uint64
	lid    int
	stored sync.Map // settings by name
}

var defaults = map[string]string{"LINK_TYPE_P1": "IB(1)", "NUM_OF_VFS": "0", "SRIOV_EN": "False(0)"}

// choices are the values of the settings that are not plain numbers.
var choices = map[string][]string{"LINK_TYPE_P1": {"IB(1)", "ETH(2)"}, "SRIOV_EN": {"False(0)", "True(1)"}}

func (a *Adapter) ibstat(p *shell.Process) int {
	flags, ok := p.Flags("l", 0, 1)
	switch {
	case !ok:
		return shell.StatusUsage
	case flags.Has("l"):
		return p.Printf("%s\n", device)
	case len(flags.Operands) > 0 && flags.Operands[0] != device:
		return p.Failf("'%s' IB device can't be found", flags.Operands[0])
	}
	state := "Active"
	physical := "LinkUp"
	rate := 200
	if a.Host.Link.Pulled.Load() {
		state = "Down"
		physical = "Polling"
		rate = 10
	}
	return p.Printf("CA '%s'\n\tCA type: MT4123\n\tNumber of ports: 1\n\tFirmware version: %s\n\tPort 1:\n\t\tState: %s\n"+
		"\t\tPhysical state: %s\n\t\tRate: %d\n\t\tBase lid: %d\n\t\tPort GUID: 0x%016x\n\t\tLink layer: InfiniBand\n",
		device, a.Firmware, state, physical, rate, a.lid, a.guid)
}

func (a *Adapter) down() bool { return a.Host.IsOff() || a.Host.Link.Pulled.Load() }

// failOnStdout prints an error as the firmware tools do, and returns their exit status.
func failOnStdout(p *shell.Process, text string) int {
	p.Printf("-E- %s\n", text)
	return 3
}

// openDevice parses the arguments of a firmware tool, and checks its -d. The status is not 0 if the
// device cannot be used.
func openDevice(p *shell.Process, spec string, minOperands, maxOperands int) (shell.Flags, int) {
	flags, ok := p.Flags("d= "+spec, minOperands, maxOperands)
	switch {
	case !ok:
		return flags, shell.StatusUsage
	case p.Files.User.ID != 0:
		return flags, failOnStdout(p, "Failed to open the device: Permission denied")
	case flags.Value("d", "") != device:
		return flags, failOnStdout(p, "Failed to open the device: No such file or directory")
	}
	return flags, 0
}

func (a *Adapter) mlxlink(p *shell.Process) int {
	if _, status := openDevice(p, "m", 0, 0); status != 0 {
		return status
	}
	show := func(name, value string) { p.Printf("%-32s: %s\n", name, value) }
	p.Printf("\nOperational Info\n----------------\n")
	if a.Host.Link.Pulled.Load() {
		show("State", "\x1b[31mPolling\x1b[0m")
		show("Speed", "N/A")
		show("Recommendation", "Cable is unplugged")
		show("Vendor Name", "N/A")
		return 0
	}
	show("State", "\x1b[32mActive\x1b[0m")
	show("Physical state", "LinkUp")
	show("Speed", "IB-HDR")
	show("Width", "4x")
	show("Recommendation", "No issue was observed")
	show("Cable Type", "Passive copper cable")
	show("Vendor Name", a.Host.Vendor)
	show("Vendor Part Number", "DAC-200-2")
	show("Vendor Serial Number", "C"+a.Host.Serial)
	show("Transfer Distance [m]", "2")
	show("Temperature [C]", "N/A")
	return 0
}

func (a *Adapter) mlxconfig(p *shell.Process) int {
	flags, status := openDevice(p, "y", 1, shell.Many)
	if status != 0 {
		return status
	}
	verb := flags.Operands[0]
	rest := flags.Operands[1:]
	switch {
	case verb == "query":
		return a.query(p, rest)
	case verb == "set" && flags.Has("y") && len(rest) == 1:
		return a.set(p, rest[0])
	}
	return p.Failf("only query, and -y set of one value, are simulated")
}

func (a *Adapter) query(p *shell.Process, names []string) int {
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(defaults))
	}
	p.Printf("\nDevice #1:\n----------\n\nDevice type:    ConnectX6\nDevice:         %s\n\n", device)
	p.Printf("Configurations:%31s\n", "Next Boot")
	for _, name := range names {
		if defaults[name] == "" {
			return failOnStdout(p, "The Device doesn't support "+name+" parameter")
		}
		value, _ := a.stored.LoadOrStore(name, defaults[name])
		p.Printf("         %-28s%-16s\n", name, value)
	}
	return 0
}

func (a *Adapter) set(p *shell.Process, assignment string) int {
	name, value, _ := strings.Cut(assignment, "=")
	if defaults[name] == "" {
		return failOnStdout(p, "The Device doesn't support "+name+" parameter")
	}
	i := slices.IndexFunc(choices[name], func(choice string) bool {
		word, number, _ := strings.Cut(choice, "(")
		return strings.EqualFold(word, value) || number == value+")"
	})
	if i >= 0 {
		value = choices[name][i]
	} else if choices[name] != nil || strings.Trim(value, "0123456789") != "" {
		return failOnStdout(p, "The value "+value+" is not valid for "+name)
	}
	a.stored.Store(name, value)
	a.Host.Record(ChangeKind, assignment)
	return p.Printf("Applying... Done!\n-I- Please reboot machine to load new configurations.\n")
}
