package repair

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
)

const (
	// maxLogLines bounds the lines from each log, and maxParts the parts.
	maxLogLines = 5
	maxParts    = 16
	// hardwareErrors matches the kernel's messages that a vendor asks for.
	hardwareErrors = `Xid|fallen off the bus|EDAC .*(CE|UE)|Hardware Error|AER: .*error|I/O error`
)

// A Ticket is the evidence that a vendor asks for. What could not be read is empty. All texts are
// those of the node or its BMC, so escape them before showing them.
type Ticket struct {
	Model  string `json:"model,omitempty"`
	Serial string `json:"serial,omitempty"`
	// Parts are those that the BMC or a finding blames.
	Parts []Part `json:"parts,omitempty"`
	// Log has the newest warnings of the BMC, and then the kernel's newest hardware errors.
	Log []string `json:"log,omitempty"`
}

// A Part is a piece of hardware that is under suspicion.
type Part struct {
	Name       string `json:"name"`
	Problem    string `json:"problem,omitempty"`
	Model      string `json:"model,omitempty"`
	PartNumber string `json:"partNumber,omitempty"`
	Serial     string `json:"serial,omitempty"`
}

// ticket gathers the evidence for a node that is left drained. It leaves out what cannot be read.
func (x examiner) ticket(ctx context.Context, node string, findings []check.Finding) Ticket {
	one := nodeset.OfValid(node)
	var t Ticket
	if checkup := x.bmcs.Checkups(ctx, one, nil)[0]; checkup.Err == nil {
		inventory := x.bmcs.Inventory(ctx, one)[0].Value
		t.Model, t.Serial = identityOf(inventory)
		t.Parts = suspects(inventory, checkup.Value.Health, findings)
		t.Log = bmcWarnings(checkup.Value.Log)
	}
	if !slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Check == sourceSSH }) {
		t.Log = append(t.Log, x.kernelErrors(ctx, one)...)
	}
	return t
}

// identityOf returns the model and the serial number of the whole machine.
func identityOf(inventory bmc.Inventory) (model, serial string) {
	for _, kind := range []bmc.ItemKind{bmc.SystemItem, bmc.ChassisItem, bmc.FRUItem} {
		section, _ := inventory.Section(kind)
		for _, item := range section.Present() {
			if item.Serial != "" {
				return oneLine(item.Manufacturer + " " + item.Model), oneLine(item.Serial)
			}
		}
	}
	return "", ""
}

// suspects returns the parts with which the BMC has a problem. If the check of the GPUs has failed, it
// adds all GPUs, since the BMC and the driver have different names for them.
func suspects(inventory bmc.Inventory, health bmc.Health, findings []check.Finding) []Part {
	var items []bmc.Item
	for _, section := range inventory.Sections {
		items = append(items, section.Present()...)
	}
	var parts []Part
	for _, problem := range health.Problems {
		item := bmc.Item{Name: problem.Component}
		if i := slices.IndexFunc(items, func(item bmc.Item) bool { return strings.EqualFold(item.Name, problem.Component) }); i >= 0 {
			item = items[i]
		}
		parts = append(parts, partOf(item, problem.Text))
	}
	if (check.Report{Findings: findings}).Of("gpu").Verdict() == check.Failed {
		gpus, _ := inventory.Section(bmc.GPUItem)
		for _, item := range gpus.Present() {
			parts = append(parts, partOf(item, ""))
		}
	}
	return parts[:min(len(parts), maxParts)]
}

func partOf(item bmc.Item, problem string) Part {
	return Part{
		Name:       oneLine(item.Name),
		Problem:    oneLine(problem),
		Model:      oneLine(item.Model),
		PartNumber: oneLine(item.PartNumber),
		Serial:     oneLine(item.Serial),
	}
}

func bmcWarnings(entries []bmc.LogEntry) []string {
	var lines []string
	for _, entry := range entries {
		if entry.Severity >= bmc.Warning {
			lines = append(lines, logLine(entry.Time, "BMC", entry.Message))
		}
	}
	return lines[max(len(lines)-maxLogLines, 0):]
}

// kernelErrors also reaches into earlier boots, since the repair may have restarted the node.
func (x examiner) kernelErrors(ctx context.Context, node nodeset.Set) []string {
	query := check.LogQuery{Kernel: true, Since: time.Now().Add(-repeatWindow), Pattern: hardwareErrors, Limit: maxLogLines}
	logs, _ := x.checker.Logs(ctx, node, query) // a ticket goes without a log that cannot be read
	var lines []string
	for _, log := range logs {
		for _, entry := range log.Value.Entries {
			lines = append(lines, logLine(entry.Time, "kernel", entry.Message))
		}
	}
	return lines
}

func logLine(at time.Time, source, message string) string {
	line := source + ": " + oneLine(message)
	if at.IsZero() {
		return line
	}
	return at.UTC().Format(time.RFC3339) + " " + line
}
