package redfish

import (
	"context"

	schema "github.com/stmcginnis/gofish/redfish"
)

// Software is an entry of the firmware inventory. It is gofish's type without its decoder,
// which loses a whole entry to one mistyped field.
type Software schema.SoftwareInventory

// Firmware returns the firmware inventory, or else the software inventory, in which some
// BMCs list their firmware. It returns nil if it could list neither.
func (s *Survey) Firmware(ctx context.Context) []Software {
	firmware := Collect[Software](ctx, s, Link{Path: Root + "/UpdateService/FirmwareInventory"})
	if len(firmware) > 0 || s.Err() != nil {
		return firmware
	}
	if software := Collect[Software](ctx, s, Link{Path: Root + "/UpdateService/SoftwareInventory"}); software != nil {
		return software
	}
	return firmware
}
