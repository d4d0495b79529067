package ipmi

import (
	"context"
	"fmt"
)

// Commands of the chassis group: IPMI 2.0, section 28.
const (
	getChassisStatus = 0x01
	chassisControl   = 0x02
	chassisIdentify  = 0x04
	setBootOptions   = 0x08
	getBootOptions   = 0x09

	bootValidClearing = 3 // the parameters of boot options
	bootFlags         = 5
)

func read(ctx context.Context, l Link, r Request, length int) ([]byte, error) {
	data, err := l.Raw(ctx, r)
	if err == nil && len(data) < length {
		return nil, fmt.Errorf("the answer to %s has %d bytes, not %d", r.name, len(data), length)
	}
	return data, err
}

func chassisStatus(ctx context.Context, l Link) ([]byte, error) {
	return read(ctx, l, Request{name: "Get Chassis Status", command: getChassisStatus}, 3)
}

// Faults returns what the chassis itself reports to be wrong.
func Faults(ctx context.Context, l Link) ([]string, error) {
	status, err := chassisStatus(ctx, l)
	if err != nil {
		return nil, err
	}
	var faults []string
	for _, flag := range []struct {
		index, bit byte
		text       string
	}{
		{0, 1, "power overload"}, {0, 2, "panel interlock open"}, {0, 3, "main power fault"}, {0, 4, "power control fault"},
		{2, 2, "drive fault"}, {2, 3, "cooling or fan fault"},
	} {
		if status[flag.index]>>flag.bit&1 == 1 {
			faults = append(faults, flag.text)
		}
	}
	return faults, nil
}

// Identify turns the locator light on until further notice, or off.
func Identify(ctx context.Context, l Link, on bool) error {
	r := Request{name: "Chassis Identify", command: chassisIdentify, data: []byte{0}, changes: true}
	if on {
		r.data = []byte{0, 1}
	}
	_, err := l.Raw(ctx, r)
	return err
}

// Boot is the boot override.
type Boot struct {
	Valid, Persistent, EFI bool
	Device                 byte
}

const validBit, persistentBit, efiBit = 0x80, 0x40, 0x20

// ReadBoot reads the boot override.
func ReadBoot(ctx context.Context, l Link) (Boot, error) {
	data, err := read(ctx, l, Request{name: "Get System Boot Options", command: getBootOptions, data: []byte{bootFlags, 0, 0}}, 4)
	if err != nil {
		return Boot{}, err
	}
	flags := data[2]
	return Boot{Valid: flags&validBit != 0, Persistent: flags&persistentBit != 0, EFI: flags&efiBit != 0, Device: data[3] >> 2 & 0x0f}, nil
}

// WriteBoot writes the boot override.
func WriteBoot(ctx context.Context, l Link, b Boot) error {
	set := Request{name: "Set System Boot Options", command: setBootOptions}
	var flags byte
	if b.Valid {
		flags = validBit
		// Unless told so, a BMC drops the override when no reset follows in 60 s.
		set.data = []byte{bootValidClearing, 0x08}
		if _, err := l.Raw(ctx, set); err != nil && !isRefusal(err) {
			return err
		}
	}
	if b.Persistent {
		flags |= persistentBit
	}
	if b.EFI {
		flags |= efiBit
	}
	set.data, set.changes = []byte{bootFlags, flags, b.Device << 2, 0, 0, 0}, true
	_, err := l.Raw(ctx, set)
	return err
}
