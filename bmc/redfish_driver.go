package bmc

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

type redfishDriver struct {
	bmc  *BMC
	conn *redfish.Conn
	// These are read once in a visit.
	read          *redfish.System
	allowedResets []string
}

func (b *BMC) openRedfish(ctx context.Context) *redfishDriver {
	o := b.client.options.Redfish
	return &redfishDriver{bmc: b, conn: redfish.New(redfish.Config{
		Address: b.httpsAddress(), Username: b.credential.Username, Password: b.credential.Password,
		Timeout: o.Timeout, Dial: o.Dial, TLS: b.tlsConfig(ctx),
	})}
}

// namedSystem returns the path of the system if the endpoint gives it.
func (b *BMC) namedSystem() string {
	name := cmp.Or(b.endpoint.System, b.endpoint.SystemPath)
	if name == "" || strings.HasPrefix(name, "/") {
		return name
	}
	return redfish.Root + "/Systems/" + url.PathEscape(name)
}

func (d *redfishDriver) system(ctx context.Context) (s *redfish.System, err error) {
	if d.read == nil {
		if s, err = d.findSystem(ctx); err != nil {
			return nil, err
		}
		d.read = s
	}
	return d.read, nil
}

func (d *redfishDriver) findSystem(ctx context.Context) (*redfish.System, error) {
	if path := d.bmc.namedSystem(); path != "" {
		s, err := d.conn.System(ctx, path)
		if redfish.Absent(err) {
			err = fault.Errorf(fault.Usage, "%w; correct the node's redfishSystem attribute, or systemPath", err)
		}
		return s, err
	}
	systems := d.bmc.client.systems
	if path, _ := systems.get(d.bmc.key(), false); path != "" { // a damaged file only costs a request
		if s, err := d.conn.System(ctx, path); !redfish.Absent(err) {
			return s, err
		}
	}
	s, err := d.conn.Discover(ctx)
	if err == nil {
		systems.put(d.bmc.key(), s.Path)
	}
	return s, err
}

func (d *redfishDriver) power(ctx context.Context) (PowerState, error) {
	s, err := d.system(ctx)
	if err != nil {
		return "", err
	}
	if s.PowerState == "" {
		return "", fmt.Errorf("%s reports no power state", s.Path)
	}
	return PowerState(s.PowerState), nil
}

// resetTypes returns what the system accepts, or nil if nobody says.
func (d *redfishDriver) resetTypes(ctx context.Context, s *redfish.System) ([]string, error) {
	if types := d.bmc.endpoint.ResetTypes; len(types) > 0 {
		return types, nil
	}
	return d.conn.ResetTypes(ctx, s)
}

// resetChoices has, for each action, the reset types that mean just that.
var resetChoices = map[PowerAction][]string{
	PowerOn: {"On", "ForceOn"}, PowerOff: {"ForceOff"}, PowerSoft: {"GracefulShutdown"}, PowerCycle: {"PowerCycle"}, PowerReset: {"ForceRestart"},
}

// usualResets are assumed of a system that does not list its reset types. Nearly all have them.
var usualResets = []string{"On", "ForceOff", "GracefulShutdown", "ForceRestart"}

// readResets fills in d.read and d.allowedResets.
func (d *redfishDriver) readResets(ctx context.Context) error {
	if d.allowedResets != nil {
		return nil
	}
	s, err := d.system(ctx)
	if err != nil {
		return notSent(err)
	}
	allowed, err := d.resetTypes(ctx, s)
	if err != nil {
		return notSent(err)
	}
	if len(allowed) == 0 {
		allowed = usualResets
	}
	d.allowedResets = allowed
	return nil
}

// resetType returns the system's name for an action, or nothing if it cannot do that.
func (d *redfishDriver) resetType(action PowerAction) string {
	for _, choice := range resetChoices[action] {
		if slices.Contains(d.allowedResets, choice) {
			return choice
		}
	}
	return ""
}

func (d *redfishDriver) canCycle(ctx context.Context) (bool, error) {
	if err := d.readResets(ctx); err != nil {
		return false, err
	}
	switch {
	case d.resetType(PowerCycle) != "":
		return true, nil
	case d.resetType(PowerOff) != "" && d.resetType(PowerOn) != "":
		return false, nil
	}
	return false, d.lacks(PowerCycle)
}

func (d *redfishDriver) lacks(action PowerAction) error {
	return unsupported("this machine has no reset type %s, only %s", resetChoices[action][0], strings.Join(d.allowedResets, ", "))
}

func (d *redfishDriver) act(ctx context.Context, action PowerAction, admit func(context.Context) error) error {
	if err := d.readResets(ctx); err != nil {
		return err
	}
	resetType := d.resetType(action)
	if resetType == "" {
		return d.lacks(action)
	}
	if err := admit(ctx); err != nil {
		return err
	}
	return d.conn.Reset(ctx, d.read, resetType)
}

func (d *redfishDriver) identify(ctx context.Context, on bool) error {
	s, err := d.system(ctx)
	if err != nil {
		return notSent(err)
	}
	if err = d.switchLight(ctx, s.Version, s.Light, on); !redfish.Rejected(err) && s.Light != (redfish.Light{}) {
		return err
	}
	enclosures, readErr := d.conn.Chassis(ctx, s)
	if readErr != nil {
		return notSent(readErr)
	}
	for _, chassis := range enclosures {
		if chassis.Light != (redfish.Light{}) {
			return d.switchLight(ctx, chassis.Version, chassis.Light, on)
		}
	}
	return err
}

func (d *redfishDriver) switchLight(ctx context.Context, owner redfish.Version, has redfish.Light, on bool) error {
	var wordings []redfish.Light
	if has.LocationIndicatorActive != nil {
		wordings = append(wordings, redfish.Light{LocationIndicatorActive: &on})
	}
	if has.IndicatorLED != "" && on {
		wordings = append(wordings, redfish.Light{IndicatorLED: "Blinking"}, redfish.Light{IndicatorLED: "Lit"})
	} else if has.IndicatorLED != "" {
		wordings = append(wordings, redfish.Light{IndicatorLED: "Off"})
	}
	err := unsupported("this machine has no locator light that Redfish can switch")
	for _, wording := range wordings {
		if err = d.conn.Patch(ctx, owner, wording); !redfish.Rejected(err) {
			break
		}
	}
	return err
}
