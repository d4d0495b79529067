package bmc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Some firmware shows a write only a moment later.
const readBackTries, readBackPause = 3, 300 * time.Millisecond

func bootOf(o redfish.Override) Boot {
	return Boot{
		Source: BootSource(cmp.Or(o.Target, string(BootNone))), Scope: BootScope(cmp.Or(o.Enabled, string(Disabled))),
		Mode: BootMode(o.Mode), Protocol: Redfish,
	}
}

// bootSystem returns the system, if it has an override.
func (d *redfishDriver) bootSystem(ctx context.Context) (*redfish.System, error) {
	s, err := d.system(ctx)
	if err == nil && s.Boot.Enabled == "" && s.Boot.Target == "" && len(s.Boot.AllowedTargets) == 0 {
		return nil, unsupported("this machine has no boot override over Redfish")
	}
	return s, notSent(err)
}

func (d *redfishDriver) boot(ctx context.Context) (Boot, error) {
	s, err := d.bootSystem(ctx)
	if err != nil {
		return Boot{}, err
	}
	return d.effectiveBoot(ctx, s)
}

// effectiveBoot also sees an override that waits in the settings object.
func (d *redfishDriver) effectiveBoot(ctx context.Context, s *redfish.System) (Boot, error) {
	boot, settings := bootOf(s.Boot), s.Settings.SettingsObject.Path
	if boot.Scope != Disabled || settings == "" {
		return boot, nil
	}
	pending, err := d.conn.System(ctx, settings)
	if err != nil && !redfish.Absent(err) {
		return Boot{}, err
	}
	if waiting := bootOf(pending.Boot); waiting.Scope != Disabled {
		waiting.Mode = cmp.Or(waiting.Mode, boot.Mode)
		return waiting, nil
	}
	return boot, nil
}

func (d *redfishDriver) setBoot(ctx context.Context, r BootRequest) (Boot, error) {
	s, err := d.bootSystem(ctx)
	if err != nil {
		return Boot{}, err
	}
	want := redfish.Override{Target: string(r.Source), Enabled: string(r.scope()), Mode: cmp.Or(string(r.Mode), s.Boot.Mode)}
	if allowed := s.Boot.AllowedTargets; r.Source != BootNone && len(allowed) > 0 && !slices.Contains(allowed, want.Target) {
		return Boot{}, unsupported("this machine cannot boot from %s, only from %s", r.Source, strings.Join(allowed, ", "))
	}
	if allowed := s.Boot.AllowedEnabled; len(allowed) > 0 && !slices.Contains(allowed, want.Enabled) {
		return Boot{}, unsupported("the boot override of this machine cannot be %s, only %s", want.Enabled, strings.Join(allowed, ", "))
	}
	// Some firmware falls to Legacy unless the mode is sent, and some refuses it.
	wordings := []redfish.Override{want}
	if want.Mode != "" && want.Mode == s.Boot.Mode {
		wordings = append(wordings, redfish.Override{Target: want.Target, Enabled: want.Enabled})
	}
	if r.Source == BootNone {
		wordings = append(wordings, redfish.Override{Enabled: want.Enabled})
	}

	place := s
	err = d.patchBoot(ctx, place, wordings)
	if settings := s.Settings.SettingsObject.Path; redfish.Rejected(err) && settings != "" {
		var readErr error
		if place, readErr = d.conn.System(ctx, settings); readErr != nil {
			return Boot{}, notSent(fmt.Errorf("%s; its settings object: %w", err.Error(), readErr))
		}
		err = d.patchBoot(ctx, place, wordings)
	}
	if err != nil {
		return Boot{}, err
	}
	return d.readBack(ctx, place.Path, bootOf(want))
}

func (d *redfishDriver) patchBoot(ctx context.Context, place *redfish.System, wordings []redfish.Override) (err error) {
	for _, wording := range wordings {
		if err = d.conn.Patch(ctx, place.Version, map[string]redfish.Override{"Boot": wording}); !redfish.Rejected(err) {
			break
		}
	}
	return err
}

func (d *redfishDriver) readBack(ctx context.Context, path string, want Boot) (got Boot, _ error) {
	for try := range readBackTries {
		var s *redfish.System
		err := progress.Sleep(ctx, time.Duration(try)*readBackPause)
		if err == nil {
			s, err = d.conn.System(ctx, path)
		}
		if err == nil {
			got, err = d.effectiveBoot(ctx, s)
		}
		if err != nil {
			return Boot{}, afterSending("the boot override was written", fmt.Errorf("it cannot be read back: %w", err))
		}
		got.Mode = cmp.Or(got.Mode, BootMode(d.read.Boot.Mode)) // a settings object holds only what differs
		if got.Scope == want.Scope && (want.Scope == Disabled || got.Source == want.Source && (want.Mode == "" || got.Mode == want.Mode)) {
			return got, nil
		}
	}
	return got, notKept(got)
}
