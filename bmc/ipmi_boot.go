package bmc

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ipmiDevices is indexed by IPMI's boot device selector. Of two selectors with one source,
// the first is written.
var ipmiDevices = [16]BootSource{
	0:  BootNone,
	1:  BootPXE,
	2:  BootDisk,
	3:  BootDisk,
	4:  bootDiagnostics,
	5:  bootCD,
	6:  bootSetup,
	8:  bootCD,
	11: bootRemoteDrive,
	15: bootFloppy,
}

func bootFromIPMI(flags ipmi.Boot) Boot {
	b := Boot{Source: ipmiDevices[flags.Device], Protocol: IPMI}
	if b.Source == "" {
		b.Source = BootSource(fmt.Sprintf("Device%d", flags.Device))
	}
	switch {
	case !flags.Valid || b.Source == BootNone:
		b.Scope = Disabled
	case flags.Persistent:
		b.Scope = Continuous
	default:
		b.Scope = Once
	}
	switch {
	case flags.EFI:
		b.Mode = UEFI
	case flags.Valid: // without a valid override, a clear bit says nothing about the mode
		b.Mode = Legacy
	}
	return b
}

func (d ipmiDriver) boot(ctx context.Context) (Boot, error) {
	flags, err := ipmi.ReadBoot(ctx, d.link)
	if err != nil {
		return Boot{}, err
	}
	return bootFromIPMI(flags), nil
}

func (d ipmiDriver) setBoot(ctx context.Context, r BootRequest) (Boot, error) {
	source := r.Source
	if source == bootUSB {
		source = bootFloppy // IPMI's word for removable media
	}
	device := slices.Index(ipmiDevices[:], source)
	if device < 0 {
		return Boot{}, unsupported("IPMI has no boot source %s", r.Source)
	}
	old, err := ipmi.ReadBoot(ctx, d.link)
	if err != nil {
		return Boot{}, notSent(err)
	}
	want := ipmi.Boot{
		Valid:      source != BootNone,
		Persistent: r.scope() == Continuous,
		EFI:        r.Mode == UEFI || (r.Mode == "" && old.EFI),
		Device:     byte(device),
	}
	if err := ipmi.WriteBoot(ctx, d.link, want); err != nil {
		if fault.Delivery(err) == nil && fault.Of(err) != fault.Failed {
			err = notSent(err) // it was the request before the write that failed
		}
		return Boot{}, err
	}
	return d.readBootBack(ctx, want)
}

// readBootBack returns the override that the BMC has now, with an error unless it is the wanted one.
func (d ipmiDriver) readBootBack(ctx context.Context, want ipmi.Boot) (Boot, error) {
	flags, err := ipmi.ReadBoot(ctx, d.link)
	if err != nil {
		return Boot{}, bootNotReadBack(err)
	}
	got := bootFromIPMI(flags)
	switch {
	case flags == want:
		return got, nil
	case !want.Valid && got.Scope == Disabled:
		return got, nil
	case flags == ipmi.Boot{Device: want.Device}:
		// Some BMCs report the device and none of the flags.
		return Boot{Source: got.Source, Protocol: IPMI}, nil
	default:
		return got, bootNotKept(got)
	}
}
