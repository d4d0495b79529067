package bmc

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

type ipmiDriver struct{ link ipmi.Link }

func (d ipmiDriver) power(ctx context.Context) (PowerState, error) {
	switch on, err := d.link.PowerIsOn(ctx); {
	case err != nil:
		return "", err
	case on:
		return On, nil
	default:
		return Off, nil
	}
}

var ipmiControls = map[PowerAction]ipmi.Control{
	PowerOn: ipmi.On, PowerOff: ipmi.Off, PowerSoft: ipmi.Soft, PowerCycle: ipmi.Cycle, PowerReset: ipmi.Reset,
}

func (ipmiDriver) canCycle(context.Context) (bool, error) { return true, nil }

func (d ipmiDriver) act(ctx context.Context, action PowerAction, admit func(context.Context) error) error {
	return d.link.Control(ctx, ipmiControls[action], admit)
}

func (d ipmiDriver) identify(ctx context.Context, on bool) error {
	return ipmi.Identify(ctx, d.link, on)
}

// ipmiDevices is indexed by IPMI's boot device selector. Of two with one name,
// the first is written.
var ipmiDevices = [16]BootSource{
	0: BootNone, 1: BootPXE, 2: BootDisk, 3: BootDisk, 4: "Diags", 5: bootCD, 6: bootSetup, 8: bootCD, 11: "RemoteDrive", 15: "Floppy",
}

func ipmiBoot(flags ipmi.Boot) Boot {
	b := Boot{Source: ipmiDevices[flags.Device], Scope: Disabled, Protocol: IPMI}
	if b.Source == "" {
		b.Source = BootSource(fmt.Sprintf("Device%d", flags.Device))
	}
	if flags.Valid {
		// Without a valid override, a clear bit says nothing about the mode.
		b.Scope, b.Mode = BootRequest{Source: b.Source, Persistent: flags.Persistent}.scope(), Legacy
	}
	if flags.EFI {
		b.Mode = UEFI
	}
	return b
}

func (d ipmiDriver) boot(ctx context.Context) (Boot, error) {
	flags, err := ipmi.ReadBoot(ctx, d.link)
	if err != nil {
		return Boot{}, err
	}
	return ipmiBoot(flags), nil
}

func (d ipmiDriver) setBoot(ctx context.Context, r BootRequest) (Boot, error) {
	source := r.Source
	if source == "Usb" {
		source = "Floppy" // IPMI's word for removable media
	}
	device := slices.Index(ipmiDevices[:], source)
	if device < 0 {
		return Boot{}, unsupported("IPMI has no boot source %s", r.Source)
	}
	old, err := ipmi.ReadBoot(ctx, d.link)
	if err != nil {
		return Boot{}, notSent(err)
	}
	want := ipmi.Boot{Valid: source != BootNone, Persistent: r.scope() == Continuous, EFI: r.Mode == UEFI || r.Mode == "" && old.EFI, Device: byte(device)}
	if err := ipmi.WriteBoot(ctx, d.link, want); err != nil {
		if fault.Delivery(err) == nil && fault.Of(err) != fault.Failed {
			err = notSent(err) // it was the preparation that failed
		}
		return Boot{}, err
	}
	got, err := ipmi.ReadBoot(ctx, d.link)
	switch {
	case err != nil:
		return Boot{}, afterSending("the boot override was written", fmt.Errorf("it cannot be read back: %w", err))
	case got == want, !want.Valid && ipmiBoot(got).Scope == Disabled:
	case got == ipmi.Boot{Device: want.Device}:
		// Some BMCs report the device and none of the flags.
		return Boot{Source: source, Protocol: IPMI}, nil
	default:
		return ipmiBoot(got), notKept(ipmiBoot(got))
	}
	return ipmiBoot(got), nil
}

var ipmiSeverities = map[ipmi.Level]Severity{ipmi.OK: OK, ipmi.Warning: Warning, ipmi.Critical: Critical}

func (d ipmiDriver) sensors(ctx context.Context) ([]Sensor, error) {
	found, err := d.link.Sensors(ctx)
	sensors := make([]Sensor, len(found))
	for i, s := range found {
		sensors[i] = Sensor{
			Name: s.Name, Value: s.Value, Unit: s.Unit, State: s.State, Severity: ipmiSeverities[s.Level],
			LowerCritical: s.LowerCritical, LowerWarning: s.LowerWarning, UpperWarning: s.UpperWarning, UpperCritical: s.UpperCritical,
		}.normalized()
	}
	return sensors, err
}

func (d ipmiDriver) problems(ctx context.Context) ([]Problem, error) {
	faults, err := ipmi.Faults(ctx, d.link)
	if err != nil {
		return nil, err
	}
	sensors, err := d.sensors(ctx)
	problems := sensorProblems(sensors)
	for _, text := range faults {
		problems = append(problems, Problem{Critical, "Chassis", text})
	}
	return problems, err
}

func (d ipmiDriver) log(ctx context.Context) ([]LogEntry, error) {
	events, err := d.link.Events(ctx)
	entries := make([]LogEntry, len(events))
	for i, e := range events {
		entries[i] = LogEntry{ID: strconv.Itoa(int(e.ID)), Time: e.Time, Severity: ipmiSeverities[e.Level], Message: e.Message}
	}
	return entries, err
}

// Console joins in and out to the node's serial port, over IPMI, until in ends.
// Bytes pass unchanged, so an escape key is the caller's business. An open console
// counts against no limit, and keeps no other request from its BMC.
func (b *BMC) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	config := b.ipmiConfig()
	if err := config.Check(); err != nil {
		return err
	}
	if config.V15 {
		return fault.Errorf(fault.Usage, "the console needs IPMI 2.0; change bmc.ipmi.driver")
	}
	_, err := runOne(ctx, b, func(ctx context.Context, k *call) (struct{}, error) {
		link := k.ipmiLink()
		defer link.Close(ctx)
		return struct{}{}, link.Console(ctx, in, out)
	})
	return err
}
