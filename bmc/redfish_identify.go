package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// identify switches the system's light. If the system has none, or rejects the write, it
// switches that of the first chassis that has one.
func (d *redfishDriver) identify(ctx context.Context, on bool) error {
	s, err := d.system(ctx)
	if err != nil {
		return notSent(err)
	}
	systemErr := d.switchLight(ctx, s.Version, lightWrites(s.Light, on))
	if s.HasLight() && !redfish.Rejected(systemErr) {
		return systemErr
	}
	enclosures, err := d.conn.Chassis(ctx, s)
	if err != nil {
		return notSent(err)
	}
	for _, chassis := range enclosures {
		if chassis.HasLight() {
			return d.switchLight(ctx, chassis.Version, lightWrites(chassis.Light, on))
		}
	}
	return systemErr
}

// switchLight tries the writes in turn, until the BMC does not reject one.
func (d *redfishDriver) switchLight(ctx context.Context, owner redfish.Version, writes []redfish.Light) error {
	err := unsupported("this machine has no locator light that Redfish can switch")
	for _, write := range writes {
		err = d.conn.Patch(ctx, owner, write)
		if !redfish.Rejected(err) {
			break
		}
	}
	return err
}

// lightWrites lists the writes that may switch a light, for the properties that it has.
func lightWrites(light redfish.Light, on bool) []redfish.Light {
	var writes []redfish.Light
	if light.LocationIndicatorActive != nil {
		writes = append(writes, redfish.Light{LocationIndicatorActive: &on})
	}
	if light.IndicatorLED == "" {
		return writes
	}
	if on {
		return append(writes, redfish.Light{IndicatorLED: "Blinking"}, redfish.Light{IndicatorLED: "Lit"})
	}
	return append(writes, redfish.Light{IndicatorLED: "Off"})
}
