package bmc_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

var captures = []struct {
	name        string
	system      string
	resetTypes  string
	bootSources string
	health      bmc.Severity
	entries     int
	firmware    int
	attributes  int
	sensor      string
	component   string
}{
	{
		name:        "dell",
		system:      "System.Embedded.1",
		resetTypes:  "On ForceOff ForceRestart GracefulRestart GracefulShutdown PushPowerButton Nmi PowerCycle",
		bootSources: "None Pxe Floppy Cd Hdd BiosSetup Utilities UefiTarget SDCard UefiHttp",
		health:      bmc.OK,
		entries:     5,
		firmware:    0,
		attributes:  0,
		sensor:      "System Board Fan1A 18600 RPM",
		component:   "BIOS 1.8.2",
	},
	{
		name:        "hpe",
		system:      "1",
		resetTypes:  "On ForceOff GracefulShutdown ForceRestart Nmi PushPowerButton GracefulRestart",
		bootSources: "None Cd Hdd Usb SDCard Utilities Diags BiosSetup Pxe UefiShell UefiHttp UefiTarget",
		health:      bmc.Critical,
		entries:     5,
		firmware:    48,
		attributes:  277,
		sensor:      "Power supply 1 277 W",
		component:   "iLO 5 2.72 Sep 04 2022",
	},
	{
		name:        "lenovo",
		system:      "1",
		resetTypes:  "On Nmi GracefulShutdown GracefulRestart ForceOn ForceOff ForceRestart",
		bootSources: "None Pxe Cd Usb Hdd BiosSetup Diags UefiTarget",
		health:      bmc.OK,
		entries:     5,
		firmware:    43,
		attributes:  348,
		sensor:      "PSU1 199 W",
		component:   "Firmware:BMC (BMC-Primary) 42S-2.83",
	},
	{
		name:        "supermicro",
		system:      "1",
		resetTypes:  "On ForceOff GracefulShutdown GracefulRestart ForceRestart Nmi ForceOn PowerCycle",
		bootSources: "None Pxe Floppy Cd Usb Hdd BiosSetup UsbCd UefiBootNext UefiHttp",
		health:      bmc.OK,
		entries:     82,
		firmware:    106,
		attributes:  379,
		sensor:      "FAN9 2240 RPM",
		component:   "BIOS ME 6.0.5.46",
	},
	{
		name:        "nvidia-openbmc",
		system:      "System_0",
		resetTypes:  "ForceOff PowerCycle Nmi GracefulShutdown On ForceOn GracefulRestart ForceRestart",
		bootSources: "None Pxe Hdd Cd Diags BiosSetup Usb",
		health:      bmc.OK,
		entries:     20,
		firmware:    30,
		attributes:  403,
		sensor:      "Chassis_0_Front_IO_Temp_0 27.312 C",
		component:   "FW_BMC_0 GB200Nvl-24.12-8",
	},
	{
		name:        "gigabyte-ami",
		system:      "Self",
		resetTypes:  "GracefulShutdown ForceRestart ForceOff On",
		bootSources: "None Pxe Floppy Cd Usb Hdd BiosSetup Utilities UefiShell UefiTarget SDCard UefiHttp RemoteDrive UefiBootNext",
		health:      bmc.OK,
		entries:     10,
		firmware:    3,
		attributes:  550,
		sensor:      "CPU0_TEMP 40 C",
		component:   "BMC 12.84.13",
	},
	{
		name:        "hpe-cray-ex",
		system:      "Node0",
		resetTypes:  "ForceOff On Off",
		bootSources: "",
		health:      bmc.OK,
		entries:     10,
		firmware:    11,
		attributes:  18,
		sensor:      "CPU1 VDD_1V8_S0 Voltage Output 1.816 V",
		component:   "Bootloader 1.11-wnc",
	},
}

func TestCaptures(t *testing.T) {
	t.Parallel()
	for _, want := range captures {
		t.Run(want.name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			r := newRack(t, capture(t, want.name))
			if want.name == "hpe-cray-ex" {
				r.endpoints["n1"].System = want.system
			}
			c := r.client()
			b := r.first()

			info := c.Info(ctx, r.nodes)[0]
			require.NoError(t, info.Err)
			assert.Equal(t, "/redfish/v1/Systems/"+want.system, strings.TrimSuffix(info.Value.Path, "/"))
			assert.Equal(t, bmc.On, info.Value.Power)
			assert.Equal(t, strings.Fields(want.resetTypes), info.Value.ResetTypes)
			assert.Equal(t, "["+want.bootSources+"]", fmt.Sprint(info.Value.BootSources))

			requests := r.sent("")
			require.NoError(t, r.client().Power(ctx, r.nodes).Err())
			assert.Equal(t, requests+1, r.sent(""), "the state is one request")

			health, err := b.Health(ctx)
			require.NoError(t, err)
			assert.Equal(t, want.health, health.Severity, health.Problems)

			sensors, err := b.Sensors(ctx)
			require.NoError(t, err)
			var readings []string
			for _, s := range sensors {
				if s.Value != nil {
					readings = append(readings, fmt.Sprint(s.Name, " ", *s.Value, " ", s.Unit))
				}
			}
			assert.Contains(t, readings, want.sensor)

			entries, err := b.Log(ctx, bmc.LogFilter{})
			require.NoError(t, err)
			assert.Len(t, entries, want.entries)
			assert.True(t, slices.IsSortedFunc(entries, func(a, b bmc.LogEntry) int { return a.Time.Compare(b.Time) }))

			firmware := c.Firmware(ctx, r.nodes)[0]
			require.NoError(t, firmware.Err)
			assert.Contains(t, fmt.Sprint(firmware.Value), "{"+want.component+"}")
			assert.Len(t, bmc.Compare(c.Firmware(ctx, r.nodes)), len(firmware.Value), "each component has a name of its own")
			if want.firmware > 0 {
				assert.Len(t, firmware.Value, want.firmware)
			}

			bios := c.BIOS(ctx, r.nodes)[0]
			assert.Len(t, bios.Value, want.attributes)
			assert.Equal(t, want.attributes == 0, errors.Is(bios.Err, errors.ErrUnsupported), bios.Err)
			assert.NotContains(t, fmt.Sprint(bios.Value), "current_value")
			assert.Empty(t, r.changes(), "reads change nothing")

			boot, err := b.SetBoot(ctx, bmc.BootRequest{Source: bmc.BootPXE})
			light, planErr := c.PlanIdentify(ctx, change.Gate{}, r.nodes, true)
			require.NoError(t, planErr)
			lit, _ := light.Apply(ctx, change.Yes)
			if want.bootSources == "" {
				assert.ErrorContains(t, err, "no boot override")
				assert.ErrorContains(t, lit[0].Err, "no locator light")
			} else {
				require.NoError(t, errors.Join(err, lit[0].Err))
				assert.Equal(t, []any{bmc.BootPXE, bmc.Once}, []any{boot.Source, boot.Scope})
				assert.Len(t, r.changes(), 2)
			}

			before := len(r.changes())
			cycle, err := b.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Wait: true})
			require.NoError(t, err)
			assert.Equal(t, bmc.On, cycle.After)
			resets := []string{"reset " + want.system + " PowerCycle"}
			if !strings.Contains(want.resetTypes, "PowerCycle") {
				resets = []string{"reset " + want.system + " ForceOff", "reset " + want.system + " On"}
			}
			assert.Equal(t, resets, r.changes()[before:])

			requests = r.sent("")
			_, err = r.power(ctx, bmc.PowerRequest{Action: bmc.PowerOff})
			require.NoError(t, err)
			assert.LessOrEqual(t, r.sent("")-requests, 3, "an action is at most three")
		})
	}
}

func TestCaptureDetails(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	t.Run("the system with a reset is found in any order", func(t *testing.T) {
		machine := capture(t, "nvidia-openbmc")
		machine.Quirks = clustertest.ReversedSystems
		r := newRack(t, machine)
		assert.Equal(t, "/redfish/v1/Systems/System_0", r.client().Info(ctx, r.nodes)[0].Value.Path)
	})
	t.Run("two nodes on one BMC", func(t *testing.T) {
		r := newRack(t, capture(t, "hpe-cray-ex"))
		_, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOff})
		assert.ErrorContains(t, err, "Node0, Node1")
		assert.Equal(t, fault.Usage, fault.Of(err))

		r.endpoints["n1"].System = "Node1"
		for _, action := range []bmc.PowerAction{bmc.PowerSoft, bmc.PowerReset} {
			_, err = r.first().SetPower(ctx, bmc.PowerRequest{Action: action})
			assert.ErrorIs(t, err, errors.ErrUnsupported)
			assert.ErrorContains(t, err, "only ForceOff, On, Off")
		}
		_, err = r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOff})
		require.NoError(t, err)
		assert.Equal(t, []string{"reset Node1 ForceOff"}, r.changes())
	})
	t.Run("no lasting override on lenovo", func(t *testing.T) {
		r := newRack(t, capture(t, "lenovo"))
		_, err := r.first().SetBoot(ctx, bmc.BootRequest{Source: bmc.BootPXE, Persistent: true})
		assert.ErrorContains(t, err, "cannot be Continuous, only Once, Disabled")
		assert.Zero(t, r.sent("PATCH"))
	})
	t.Run("supermicro", func(t *testing.T) {
		r := newRack(t, capture(t, "supermicro"))
		boot, err := r.first().Boot(ctx)
		require.NoError(t, err)
		assert.Equal(t, bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Disabled, Mode: bmc.UEFI, Protocol: bmc.Redfish}, boot)
		require.NoError(t, r.client().Firmware(ctx, r.nodes).Err())
		assert.Equal(t, 1, r.sent("GET /redfish/v1/UpdateService"), "not one request for each of 106")
		settings := r.client().BIOS(ctx, r.nodes)[0].Value
		assert.Contains(t, settings, bmc.Setting{Name: "AdministratorPassword_0117", Value: "[hidden]"})
		assert.NotContains(t, settings, bmc.Setting{Name: "CXLHeaderBypass_00B9", Value: "[hidden]"})
	})
	t.Run("a duty cycle is no speed", func(t *testing.T) {
		sensors, err := newRack(t, capture(t, "nvidia-openbmc")).first().Sensors(ctx)
		require.NoError(t, err)
		assert.Contains(t, sensors, bmc.Sensor{Name: "Chassis_0_FAN_1_PWM", Value: new(29.804), Unit: "%"})
	})
	t.Run("hpe names the failed subsystem", func(t *testing.T) {
		health, err := newRack(t, capture(t, "hpe")).first().Health(ctx)
		require.NoError(t, err)
		assert.Equal(t, "Storage: health is Critical", health.Problems[0].String())
	})
	t.Run("dell lists only what is installed, without addresses", func(t *testing.T) {
		r := newRack(t, capture(t, "dell"))
		assert.NotRegexp(t, `Previous|Current|Installed|E4:3D`, fmt.Sprint(r.client().Firmware(ctx, r.nodes)[0].Value))
	})
}
