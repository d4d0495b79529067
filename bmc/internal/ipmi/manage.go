package ipmi

import "context"

// Commands for the BMC itself: IPMI 2.0, section 20.
const (
	getDeviceID = 0x01
	coldReset   = 0x02
)

// ColdReset restarts the BMC. Many BMCs restart before they answer.
func ColdReset(ctx context.Context, l Link) error {
	_, err := l.Raw(ctx, Request{name: "Cold Reset", group: appGroup, command: coldReset, changes: true})
	return err
}

// IsStarting reports whether the BMC says that it is not yet ready for work.
func IsStarting(ctx context.Context, l Link) (bool, error) {
	const firmwareByte, busyBit = 2, 7
	data, err := readAtLeast(ctx, l, Request{name: "Get Device ID", group: appGroup, command: getDeviceID}, firmwareByte+1)
	if err != nil {
		return false, err
	}
	return hasBit(data[firmwareByte], busyBit), nil
}
