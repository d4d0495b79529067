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
)

// The bytes of the answer to Get Chassis Status.
const (
	powerStateByte   = 0
	chassisStateByte = 2
	statusLength     = 3
)

// Parameters of the boot options, and their bits.
const (
	validClearingParameter = 3
	keepAfterTimeoutBit    = 0x08

	bootFlagsParameter = 5
	validBit           = 0x80
	persistentBit      = 0x40
	efiBit             = 0x20
)

// chassisFaults are the bits of the chassis status that mean trouble.
var chassisFaults = []struct {
	index int
	bit   uint8
	text  string
}{
	{index: powerStateByte, bit: 1, text: "power overload"},
	{index: powerStateByte, bit: 2, text: "panel interlock open"},
	{index: powerStateByte, bit: 3, text: "main power fault"},
	{index: powerStateByte, bit: 4, text: "power control fault"},
	{index: chassisStateByte, bit: 2, text: "drive fault"},
	{index: chassisStateByte, bit: 3, text: "cooling or fan fault"},
}

func hasBit(value byte, bit uint8) bool { return value&(1<<bit) != 0 }

// readAtLeast sends a request, and refuses an answer that is shorter than length.
func readAtLeast(ctx context.Context, l Link, r Request, length int) ([]byte, error) {
	data, err := l.Raw(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(data) < length {
		return nil, fmt.Errorf("the answer to %s has %d bytes, not %d", r.name, len(data), length)
	}
	return data, nil
}

func chassisStatus(ctx context.Context, l Link) ([]byte, error) {
	return readAtLeast(ctx, l, Request{name: "Get Chassis Status", command: getChassisStatus}, statusLength)
}

// Faults returns what the chassis itself reports to be wrong.
func Faults(ctx context.Context, l Link) ([]string, error) {
	status, err := chassisStatus(ctx, l)
	if err != nil {
		return nil, err
	}
	var faults []string
	for _, flag := range chassisFaults {
		if hasBit(status[flag.index], flag.bit) {
			faults = append(faults, flag.text)
		}
	}
	return faults, nil
}

// Identify turns the locator light on until further notice, or off.
func Identify(ctx context.Context, l Link, on bool) error {
	const seconds, forceOn = 0, 1
	data := []byte{seconds}
	if on {
		data = append(data, forceOn)
	}
	_, err := l.Raw(ctx, Request{name: "Chassis Identify", command: chassisIdentify, data: data, changes: true})
	return err
}

// Boot is the boot override.
type Boot struct {
	Valid      bool // the override is in force
	Persistent bool // it holds beyond the next start
	EFI        bool
	Device     byte // IPMI's boot device selector, from 0 to 15
}

// ReadBoot reads the boot override.
func ReadBoot(ctx context.Context, l Link) (Boot, error) {
	request := Request{name: "Get System Boot Options", command: getBootOptions, data: []byte{bootFlagsParameter, 0, 0}}
	data, err := readAtLeast(ctx, l, request, 4)
	if err != nil {
		return Boot{}, err
	}
	flags := data[2]
	return Boot{
		Valid:      flags&validBit != 0,
		Persistent: flags&persistentBit != 0,
		EFI:        flags&efiBit != 0,
		Device:     (data[3] >> 2) & 0x0f,
	}, nil
}

// WriteBoot writes the boot override.
func WriteBoot(ctx context.Context, l Link, b Boot) error {
	const name = "Set System Boot Options"
	if b.Valid {
		// Unless it is told not to, a BMC drops the override when no reset follows in 60 s.
		keep := Request{name: name, command: setBootOptions, data: []byte{validClearingParameter, keepAfterTimeoutBit}}
		if _, err := l.Raw(ctx, keep); err != nil && !isRefusal(err) {
			return err
		}
	}
	data := []byte{bootFlagsParameter, b.flags(), b.Device << 2, 0, 0, 0}
	_, err := l.Raw(ctx, Request{name: name, command: setBootOptions, data: data, changes: true})
	return err
}

func (b Boot) flags() byte {
	var flags byte
	if b.Valid {
		flags |= validBit
	}
	if b.Persistent {
		flags |= persistentBit
	}
	if b.EFI {
		flags |= efiBit
	}
	return flags
}
