package bmc

import (
	"context"
	"fmt"
	"slices"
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

const bootCD, bootSetup BootSource = "Cd", "BiosSetup"

var (
	bootSources = []BootSource{
		BootNone, BootPXE, BootDisk, bootCD, bootSetup, "Usb", "UsbCd", "UefiHttp", "UefiShell", "UefiTarget", "UefiBootNext",
		"Floppy", "Diags", "Utilities", "SDCard", "RemoteDrive", "Recovery",
	}
	bootAliases = map[string]BootSource{
		"net": BootPXE, "network": BootPXE, "disk": BootDisk, "cdrom": bootCD, "dvd": bootCD, "bios": bootSetup, "setup": bootSetup, "http": "UefiHttp",
	}
)

// ParseBootSource reads a Redfish name in any case, or a word such as disk or bios.
func ParseBootSource(word string) (BootSource, error) {
	if i := slices.IndexFunc(bootSources, func(s BootSource) bool { return strings.EqualFold(string(s), word) }); i >= 0 {
		return bootSources[i], nil
	}
	if source, ok := bootAliases[strings.ToLower(word)]; ok {
		return source, nil
	}
	return "", fault.Errorf(fault.Usage, "%q is not a boot source; use pxe, disk, cd, usb, http, bios or a Redfish name such as UefiShell", word)
}

// A BootScope says for which starts an override holds.
type BootScope string

// The scopes.
const (
	Disabled   BootScope = "Disabled"
	Once       BootScope = "Once"
	Continuous BootScope = "Continuous"
)

// A BootMode is the kind of firmware start.
type BootMode string

// The modes.
const (
	UEFI   BootMode = "UEFI"
	Legacy BootMode = "Legacy"
)

// Boot is the boot override as a BMC reports it. Source means nothing while Scope
// is Disabled.
type Boot struct {
	Source   BootSource
	Scope    BootScope // these two are empty if the BMC does not say
	Mode     BootMode
	Protocol Protocol
}

// A BootRequest sets the boot override, or with BootNone removes it.
type BootRequest struct {
	Source BootSource
	// Persistent keeps it beyond the next start.
	Persistent bool
	// Mode, if empty, stays as the BMC reports it.
	Mode BootMode
}

func (r BootRequest) check() error {
	switch {
	case r.Source == "":
		return fault.Errorf(fault.Usage, "no boot source is given")
	case r.Mode != "" && r.Mode != UEFI && r.Mode != Legacy:
		return fault.Errorf(fault.Usage, "%q is not a boot mode; use UEFI or Legacy", r.Mode)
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

// Boot reads the boot override of each node.
func (c *Client) Boot(ctx context.Context, nodes nodeset.Set) fanout.Results[Boot] {
	return readAll(ctx, c.fleet(nodes), "boot override", reading(driver.boot))
}

// Boot reads the boot override.
func (b *BMC) Boot(ctx context.Context) (Boot, error) { return runOne(ctx, b, reading(driver.boot)) }

// PlanBoot plans to write the boot override. Each result is what was read back.
func (c *Client) PlanBoot(ctx context.Context, g change.Gate, nodes nodeset.Set, r BootRequest) (*change.Plan[fanout.Results[Boot]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	o := order[Boot]{
		verb: "set the boot source of", text: fmt.Sprintf("boot from %s once", r.Source), asks: "whether each node takes this override", op: r.apply,
	}
	switch r.scope() {
	case Disabled:
		o.verb, o.text = "remove the boot override of", "boot in the firmware's own order"
	case Continuous:
		o.text = fmt.Sprintf("boot from %s until this is unset", r.Source)
	}
	if r.Mode != "" {
		o.text += fmt.Sprintf(", in %s mode", r.Mode)
	}
	return plan(ctx, c, g, nodes, o)
}

// SetBoot writes the boot override, and returns what was read back.
func (b *BMC) SetBoot(ctx context.Context, r BootRequest) (Boot, error) {
	if err := r.check(); err != nil {
		return Boot{}, err
	}
	return runOne(ctx, b, r.apply)
}

func (r BootRequest) apply(ctx context.Context, k *call) (boot Boot, err error) {
	_, err = k.change(ctx, func(d driver) (err error) {
		boot, err = d.setBoot(ctx, r)
		return err
	})
	return boot, err
}

func notKept(b Boot) error {
	return fmt.Errorf("the BMC accepted the boot override, but reports %s", strings.TrimSuffix(fmt.Sprintf("%s, %s, %s", b.Source, b.Scope, b.Mode), ", "))
}

// PlanIdentify plans to turn the locator light on or off. Each result is the
// protocol that did it.
func (c *Client) PlanIdentify(ctx context.Context, g change.Gate, nodes nodeset.Set, on bool) (*change.Plan[fanout.Results[Protocol]], error) {
	word := "off"
	if on {
		word = "on"
	}
	return plan(ctx, c, g, nodes, order[Protocol]{
		verb: "turn " + word + " the locator light of", text: "locator light " + word, asks: "whether each node has a locator light",
		op: func(ctx context.Context, k *call) (Protocol, error) {
			return k.change(ctx, func(d driver) error { return d.identify(ctx, on) })
		},
	})
}
