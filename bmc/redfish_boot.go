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

// Some firmware shows a write only a moment later, so the override is read back after each
// of these pauses.
var bootReadBackPauses = []time.Duration{0, time.Second / 4, time.Second / 2, time.Second, time.Second, 2 * time.Second, 2 * time.Second}

func bootFromRedfish(o redfish.Override) Boot {
	return Boot{
		Source:   cmp.Or(BootSource(o.Target), BootNone),
		Scope:    cmp.Or(BootScope(o.Enabled), Disabled),
		Mode:     BootMode(o.Mode),
		Protocol: Redfish,
	}
}

// systemWithOverride returns the system, and fails if that has no boot override.
func (d *redfishDriver) systemWithOverride(ctx context.Context) (*redfish.System, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, notSent(err)
	}
	if s.Boot.Enabled == "" && s.Boot.Target == "" && len(s.Boot.AllowedTargets) == 0 {
		return nil, unsupported("this machine has no boot override over Redfish")
	}
	return s, nil
}

func (d *redfishDriver) boot(ctx context.Context) (Boot, error) {
	s, err := d.systemWithOverride(ctx)
	if err != nil {
		return Boot{}, err
	}
	return d.effectiveBoot(ctx, s)
}

// effectiveBoot returns the system's override, or else one that waits in its settings object.
func (d *redfishDriver) effectiveBoot(ctx context.Context, s *redfish.System) (Boot, error) {
	current := bootFromRedfish(s.Boot)
	settingsPath := s.Settings.SettingsObject.Path
	if current.Scope != Disabled || settingsPath == "" {
		return current, nil
	}
	settings, err := d.conn.System(ctx, settingsPath)
	if redfish.Absent(err) {
		return current, nil
	}
	if err != nil {
		return Boot{}, err
	}
	pending := bootFromRedfish(settings.Boot)
	if pending.Scope == Disabled {
		return current, nil
	}
	pending.Mode = cmp.Or(pending.Mode, current.Mode)
	return pending, nil
}

func (d *redfishDriver) setBoot(ctx context.Context, r BootRequest) (Boot, error) {
	s, err := d.systemWithOverride(ctx)
	if err != nil {
		return Boot{}, err
	}
	// The mode of an idle override is never echoed: it need not be the one that the BIOS is in.
	want := redfish.Override{Target: string(r.Source), Enabled: string(r.scope()), Mode: string(r.Mode)}
	// A machine that has only one mode reports none, and must not fail for the site's setting.
	modeIsOptional := want.Mode == s.Boot.Mode || (r.modeIsDefault && s.Boot.Mode == "")
	if err := checkOverride(want, s.Boot); err != nil {
		return Boot{}, err
	}
	writtenPath, err := d.writeOverride(ctx, s, overrideWrites(want, modeIsOptional))
	if err != nil {
		return Boot{}, err
	}
	if modeIsOptional && s.Boot.Mode == "" {
		want.Mode = ""
	}
	got, err := d.readBootBack(ctx, writtenPath, bootFromRedfish(want), BootMode(s.Boot.Mode))
	if err == nil && r.Mode == "" && got.Scope != Disabled && BootMode(s.Boot.Mode) == UEFI && got.Mode == Legacy {
		d.bmc.client.options.Note(d.bmc.node + ": the BMC went from UEFI to Legacy with this override; if that is wrong, set bmc.bootMode")
	}
	return got, err
}

// checkOverride refuses values that the current override does not list as allowed.
func checkOverride(want, current redfish.Override) error {
	targets := current.AllowedTargets
	if want.Target != string(BootNone) && len(targets) > 0 && !slices.Contains(targets, want.Target) {
		return unsupported("this machine cannot boot from %s, only from %s", want.Target, strings.Join(targets, ", "))
	}
	scopes := current.AllowedEnabled
	if len(scopes) > 0 && !slices.Contains(scopes, want.Enabled) {
		return unsupported(
			"the boot override of this machine cannot be %s, only %s", want.Enabled, strings.Join(scopes, ", "))
	}
	return nil
}

// overrideWrites lists the writes that may set an override, the fullest first. Some firmware
// refuses a write that has the mode.
func overrideWrites(want redfish.Override, modeIsOptional bool) []redfish.Override {
	writes := []redfish.Override{want}
	if want.Mode != "" && modeIsOptional {
		writes = append(writes, redfish.Override{Target: want.Target, Enabled: want.Enabled})
	}
	if want.Target == string(BootNone) {
		writes = append(writes, redfish.Override{Enabled: want.Enabled})
	}
	return writes
}

// writeOverride writes to the system, or to its settings object if the system rejects every
// write. It returns the path that it wrote to last.
func (d *redfishDriver) writeOverride(ctx context.Context, s *redfish.System, writes []redfish.Override) (string, error) {
	systemErr := d.patchBoot(ctx, s, writes)
	settingsPath := s.Settings.SettingsObject.Path
	if !redfish.Rejected(systemErr) || settingsPath == "" {
		return s.Path, systemErr
	}
	settings, err := d.conn.System(ctx, settingsPath)
	if err != nil {
		return "", notSent(fmt.Errorf("%s; its settings object: %w", systemErr.Error(), err))
	}
	return settings.Path, d.patchBoot(ctx, settings, writes)
}

// patchBoot tries the writes in turn, until the BMC does not reject one.
func (d *redfishDriver) patchBoot(ctx context.Context, s *redfish.System, writes []redfish.Override) error {
	var err error
	for _, write := range writes {
		err = d.conn.Patch(ctx, s.Version, map[string]redfish.Override{"Boot": write})
		if !redfish.Rejected(err) {
			break
		}
	}
	return err
}

// readBootBack returns the override that is now at path, with an error unless it is the wanted
// one. A settings object holds only what differs, so a missing mode is that of the system.
func (d *redfishDriver) readBootBack(ctx context.Context, path string, want Boot, systemMode BootMode) (Boot, error) {
	var got Boot
	for _, pause := range bootReadBackPauses {
		if err := progress.Sleep(ctx, pause); err != nil {
			return Boot{}, bootNotReadBack(err)
		}
		s, err := d.conn.System(ctx, path)
		if err != nil {
			return Boot{}, bootNotReadBack(err)
		}
		got, err = d.effectiveBoot(ctx, s)
		if err != nil {
			return Boot{}, bootNotReadBack(err)
		}
		got.Mode = cmp.Or(got.Mode, systemMode)
		if got.satisfies(want) {
			return got, nil
		}
	}
	return got, bootNotKept(got)
}

// satisfies reports whether b has all that matters of the wanted override.
func (b Boot) satisfies(want Boot) bool {
	if want.Scope == Disabled {
		return b.Scope == Disabled
	}
	return b.Scope == want.Scope && b.Source == want.Source && (want.Mode == "" || b.Mode == want.Mode)
}
