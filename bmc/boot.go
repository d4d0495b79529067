package bmc

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A BootSource is a target of the boot override, as Redfish names it.
type BootSource string

// The usual sources. [ParseBootSource] knows the others.
const (
	BootNone BootSource = "None" // no override
	BootPXE  BootSource = "Pxe"
	BootDisk BootSource = "Hdd"
)

// Rarer sources that the code names more than once.
const (
	bootCD          BootSource = "Cd"
	bootSetup       BootSource = "BiosSetup"
	bootUSB         BootSource = "Usb"
	bootHTTP        BootSource = "UefiHttp"
	bootFloppy      BootSource = "Floppy"
	bootDiagnostics BootSource = "Diags"
	bootRemoteDrive BootSource = "RemoteDrive"
)

var bootSources = []BootSource{
	BootNone, BootPXE, BootDisk, bootCD, bootSetup, bootUSB, bootHTTP, bootFloppy, bootDiagnostics, bootRemoteDrive,
	"UsbCd", "UefiShell", "UefiTarget", "UefiBootNext", "Utilities", "SDCard", "Recovery",
}

// bootAliases are the words that operators know from other tools.
var bootAliases = map[string]BootSource{
	"net":     BootPXE,
	"network": BootPXE,
	"disk":    BootDisk,
	"cdrom":   bootCD,
	"dvd":     bootCD,
	"bios":    bootSetup,
	"setup":   bootSetup,
	"http":    bootHTTP,
}

// ParseBootSource reads a Redfish name in any case, or a word such as disk or bios.
func ParseBootSource(word string) (BootSource, error) {
	for _, source := range bootSources {
		if strings.EqualFold(string(source), word) {
			return source, nil
		}
	}
	if source, ok := bootAliases[strings.ToLower(word)]; ok {
		return source, nil
	}
	return "", fault.Errorf(fault.Usage,
		"%q is not a boot source; use pxe, disk, cd, usb, http, bios or a Redfish name such as UefiShell", word)
}

// A BootScope says for which starts an override holds.
type BootScope string

// The scopes.
const (
	Disabled   BootScope = "Disabled"   // for none
	Once       BootScope = "Once"       // for the next start
	Continuous BootScope = "Continuous" // until it is removed
)

// A BootMode is the kind of firmware start.
type BootMode string

// The modes.
const (
	UEFI   BootMode = "UEFI"
	Legacy BootMode = "Legacy"
)

// Boot is the boot override as a BMC reports it.
type Boot struct {
	// Source means nothing while Scope is Disabled.
	Source BootSource
	// Scope is empty if the BMC does not say.
	Scope BootScope
	// Mode is empty if the BMC does not say.
	Mode     BootMode
	Protocol Protocol
}

// DivertsOnce reports whether the node's next start, and only that one, is from something other than its disk.
func (b Boot) DivertsOnce() bool {
	fromDisk := b.Source == "" || b.Source == BootNone || b.Source == BootDisk
	return b.Scope == Once && !fromDisk
}

// A BootRequest sets the boot override, or with BootNone removes it.
type BootRequest struct {
	Source BootSource
	// Persistent keeps the override beyond the next start.
	Persistent bool
	// Mode, if empty, is the [Endpoint.BootMode]. Without either, the mode is left to the BMC.
	Mode BootMode
	// modeIsDefault says that Mode came from the endpoint.
	modeIsDefault bool
}

// forBMC returns the request with the endpoint's mode, if it sets an override and names no mode.
func (r BootRequest) forBMC(b *BMC) BootRequest {
	if r.Mode == "" && r.Source != BootNone {
		r.Mode = b.endpoint.BootMode
		r.modeIsDefault = true
	}
	return r
}

func (r BootRequest) check() error {
	if r.Source == "" {
		return fault.Errorf(fault.Usage, "no boot source is given")
	}
	return r.Mode.check()
}

func (m BootMode) check() error {
	if m != "" && m != UEFI && m != Legacy {
		return fault.Errorf(fault.Usage, "%q is not a boot mode; use UEFI or Legacy", m)
	}
	return nil
}

func (r BootRequest) scope() BootScope {
	switch {
	case r.Source == BootNone:
		return Disabled
	case r.Persistent:
		return Continuous
	default:
		return Once
	}
}

func (r BootRequest) verb() string {
	if r.scope() == Disabled {
		return "remove the boot override of"
	}
	return "set the boot source of"
}

// text says in a preview how each node is to boot.
func (r BootRequest) text() string {
	var text string
	switch r.scope() {
	case Disabled:
		text = "boot in the firmware's own order"
	case Once:
		text = fmt.Sprintf("boot from %s once", r.Source)
	case Continuous:
		text = fmt.Sprintf("boot from %s until this is unset", r.Source)
	}
	if r.Mode != "" {
		text += fmt.Sprintf(", in %s mode", r.Mode)
	}
	return text
}

// Boot reads the boot override of each node.
func (c *Client) Boot(ctx context.Context, nodes nodeset.Set) fanout.Results[Boot] {
	return readAll(ctx, c.locateAll(nodes), "boot override", overAnyProtocol(driver.boot))
}

// Boot reads the boot override.
func (b *BMC) Boot(ctx context.Context) (Boot, error) {
	return runOne(ctx, b, overAnyProtocol(driver.boot))
}

// PlanBoot plans to write the boot override. Each result is what was read back.
func (c *Client) PlanBoot(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r BootRequest,
) (*change.Plan[fanout.Results[Boot]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return planChange(ctx, c, g, nodes, changeSpec[Boot]{
		verb:      r.verb(),
		survey:    r.survey,
		unchecked: "whether each node takes this override",
		op:        r.apply,
	})
}

// survey gives the preview one line for each mode and way. It asks no BMC.
func (r BootRequest) survey(_ context.Context, f *fleet) (findings, error) {
	var found findings
	describe := func(located fanout.Result[*BMC]) string { return r.forBMC(located.Value).text() + located.Value.Via() }
	for _, group := range fanout.GroupBy(f.bmcs, describe) {
		b := group.First.Value
		found.actions = append(found.actions, change.Action{Nodes: group.Nodes, Via: b.Via(), Text: r.forBMC(b).text()})
	}
	return found, nil
}

// SetBoot writes the boot override, and returns what was read back.
func (b *BMC) SetBoot(ctx context.Context, r BootRequest) (Boot, error) {
	if err := r.check(); err != nil {
		return Boot{}, err
	}
	return runOne(ctx, b, r.apply)
}

func (r BootRequest) apply(ctx context.Context, c *call) (Boot, error) {
	var boot Boot
	_, err := c.change(ctx, func(d driver) (err error) {
		boot, err = d.setBoot(ctx, r.forBMC(c.BMC))
		return err
	})
	return boot, err
}

// bootNotKept is the error for an override that reads back otherwise than it was written.
func bootNotKept(got Boot) error {
	reported := fmt.Sprintf("%s, %s", got.Source, got.Scope)
	if got.Mode != "" {
		reported += ", " + string(got.Mode)
	}
	return fmt.Errorf("the BMC accepted the boot override, but reports %s", reported)
}

// bootNotReadBack is the error for an override that was written, and could not be read then.
func bootNotReadBack(err error) error {
	return afterSending("the boot override was written", fmt.Errorf("it cannot be read back: %w", err))
}
