package bmc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// resetChoices has, for each action, the reset types that mean just that, the best first.
var resetChoices = map[PowerAction][]string{
	PowerOn:    {"On", "ForceOn"},
	PowerOff:   {"ForceOff"},
	PowerSoft:  {"GracefulShutdown"},
	PowerCycle: {"PowerCycle"},
	PowerReset: {"ForceRestart"},
}

// usualResets are assumed of a system that does not list its reset types. Nearly all have them.
var usualResets = []string{"On", "ForceOff", "GracefulShutdown", "ForceRestart"}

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

func (d *redfishDriver) canCycle(ctx context.Context) (bool, error) {
	allowed, err := d.allowedResets(ctx)
	if err != nil {
		return false, notSent(err)
	}
	can := func(action PowerAction) bool { return resetTypeFor(action, allowed) != "" }
	switch {
	case can(PowerCycle):
		return true, nil
	case can(PowerOff) && can(PowerOn):
		return false, nil
	default:
		return false, noResetType(PowerCycle, allowed)
	}
}

func (d *redfishDriver) sendPower(ctx context.Context, action PowerAction, admit func(context.Context) error) error {
	s, err := d.system(ctx)
	if err != nil {
		return notSent(err)
	}
	allowed, err := d.allowedResets(ctx)
	if err != nil {
		return notSent(err)
	}
	resetType := resetTypeFor(action, allowed)
	if resetType == "" {
		return noResetType(action, allowed)
	}
	if err := admit(ctx); err != nil {
		return err
	}
	return d.conn.Reset(ctx, s, resetType)
}

// allowedResets returns the listed reset types, or else the usual ones.
func (d *redfishDriver) allowedResets(ctx context.Context) ([]string, error) {
	if d.cachedResets != nil {
		return d.cachedResets, nil
	}
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	allowed, err := d.listedResets(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(allowed) == 0 {
		allowed = usualResets
	}
	d.cachedResets = allowed
	return allowed, nil
}

// listedResets returns the reset types that the endpoint or else the system lists, or nil.
func (d *redfishDriver) listedResets(ctx context.Context, s *redfish.System) ([]string, error) {
	if types := d.bmc.endpoint.ResetTypes; len(types) > 0 {
		return types, nil
	}
	return d.conn.ResetTypes(ctx, s)
}

// resetTypeFor returns the allowed reset type that does an action, or "" if there is none.
func resetTypeFor(action PowerAction, allowed []string) string {
	for _, choice := range resetChoices[action] {
		if slices.Contains(allowed, choice) {
			return choice
		}
	}
	return ""
}

func noResetType(action PowerAction, allowed []string) error {
	return unsupported("this machine has no reset type %s, only %s", resetChoices[action][0], strings.Join(allowed, ", "))
}
