package bmc_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func simulatorBytes(data []byte) string { return strings.Trim(fmt.Sprintf("%d", data), "[]") }

// fruLocator returns the command that adds the sensor record of a unit.
func fruLocator(id int, name string) string {
	return fmt.Sprintf("main_sdr_add 0x20 %d 0 0x51 0x11 %d 0x20 %d 0x80 0 0 0x10 0 10 %d 0 %d %s\n",
		id, 11+len(name), id, id, 0xc0+len(name), simulatorBytes([]byte(name)))
}

// fruMemory returns the command that gives a unit its data.
func fruMemory(id int, data []byte) string {
	return fmt.Sprintf("mc_add_fru_data 0x20 %d 256 data %s\n", id, simulatorBytes(data))
}

// startFRUSimulator runs an ipmi_sim with these commands, and returns its address.
func startFRUSimulator(t *testing.T, commands string) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	address := socket.LocalAddr().String()
	require.NoError(t, socket.Close())

	dir := t.TempDir()
	config := "name \"bmc\"\nset_working_mc 0x20\nstartlan 1\naddr " + strings.Replace(address, ":", " ", 1) + "\npriv_limit admin\n" +
		"allowed_auths_admin md5\nguid 00000000000000000000000000000001\nendlan\nuser 2 true \"admin\" \"secret\" admin 32 md5\n"
	commands = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x8f 0 1\n" + commands + "mc_enable 0x20\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lan.conf"), []byte(config), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "commands"), []byte(commands), 0o600))
	simulator := exec.CommandContext(t.Context(), "ipmi_sim", "-n", "-c", "lan.conf", "-f", "commands", "-s", ".")
	simulator.Dir = dir
	require.NoError(t, simulator.Start())
	t.Cleanup(func() { _ = simulator.Wait() }) // the end of the test has killed it
	return address
}

func TestLabInventoryOverIPMI(t *testing.T) {
	t.Parallel()
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	pack := func(config types.FRUPackConfig) []byte {
		data, err := types.PackFRU(config)
		require.NoError(t, err)
		return data
	}
	machine := func(serial string) string {
		return fruLocator(1, "PSU1") + fruLocator(2, "PSU2") + fruMemory(0, pack(types.FRUPackConfig{
			Chassis: &types.FRUPackChassis{PartNumber: "CH-2U", Serial: "C" + serial},
			Board:   &types.FRUPackBoard{Mfg: "Acme", Product: "X13", PartNumber: "N/A", Serial: "B" + serial},
		}))
	}
	supply := pack(types.FRUPackConfig{Product: &types.FRUPackProduct{Name: "PS-2400", Serial: "S77"}})
	damaged := []byte(strings.Replace(string(supply), "2400", "2401", 1))
	addresses := map[string]string{
		"n1": startFRUSimulator(t, machine("001")+fruMemory(1, supply)+fruMemory(2, supply)),
		"n2": startFRUSimulator(t, machine("002")+fruMemory(1, supply)),
		"n3": startFRUSimulator(t, machine("003")+fruMemory(1, damaged)+fruMemory(2, supply)),
	}
	nodes := nodeset.MustParse("n[1-3]")
	connect := func(backend bmc.Backend) *bmc.Client {
		client, err := bmc.New(bmc.Options{
			Credential: bmc.Account("admin", secrets.New("secret")),
			IPMI:       bmc.IPMIOptions{Backend: backend, Timeout: 30 * time.Second},
			Locate: func(node string) (bmc.Endpoint, error) {
				return bmc.Endpoint{Address: addresses[node], Order: []bmc.Protocol{bmc.IPMI}}, nil
			},
		})
		require.NoError(t, err)
		return client
	}
	require.Eventually(t, func() bool { return connect(bmc.Native).Power(t.Context(), nodes).Err() == nil }, time.Minute, 50*time.Millisecond)

	for _, backend := range []bmc.Backend{bmc.Native, bmc.Ipmitool, bmc.Ipmipower} {
		t.Run(string(backend), func(t *testing.T) {
			results := connect(backend).Inventory(t.Context(), nodes)
			require.NoError(t, results[0].Err)
			require.NoError(t, results[1].Err)
			assert.Equal(t, bmc.Inventory{Protocol: bmc.IPMI, Sections: []bmc.Section{{Kind: bmc.FRUItem, Items: []bmc.Item{
				{Name: "host chassis", PartNumber: "CH-2U", Serial: "C002"},
				{Name: "host board", Manufacturer: "Acme", Model: "X13", Serial: "B002"},
				{Name: "PSU1 product", Model: "PS-2400", Serial: "S77"},
				{Name: "PSU2", Absent: true},
			}}}}, results[1].Value)

			assert.ErrorIs(t, results[2].Err, bmc.ErrIncomplete)
			assert.ErrorContains(t, results[2].Err, "the FRU data of PSU1: its product area is damaged")
			assert.Equal(t, []string{"fru total: n2", "fru PSU2 product: n2"}, outliersByName(results))
		})
	}
}
