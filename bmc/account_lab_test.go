package bmc_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

var everyBackend = []bmc.Backend{bmc.Native, bmc.Ipmitool, bmc.Ipmipower}

// A simAccount is what tells one ipmi_sim from another. Its user admin has the number 3.
type simAccount struct {
	password string
	// level is user, operator or admin.
	level string
	// key is the Kg key, if there is one.
	key string
}

// sensorCommands returns the commands for a sensor of ipmi_sim, whose record names an owner.
func sensorCommands(name string, owner, number, kind, reading int) string {
	var commands strings.Builder
	if owner == 0x20 {
		fmt.Fprintf(&commands, "sensor_add 0x20 0 %d %d %d\n", number, kind, reading)
		fmt.Fprintf(&commands, "sensor_set_event_support 0x20 0 %d enable scanning none%s\n", number, strings.Repeat(" 000000000000000", 4))
	}
	unitFormat := 0
	if reading != 1 {
		unitFormat = 0xc0 // no number
	}
	fmt.Fprintf(&commands, "main_sdr_add 0x20 %d 0 0x51 1 %d %d 0 %d 7 1 0x41 0x47 %d %d 0 0 0 0 0 0 %d 1 0 0 1%s %d",
		number, 43+len(name), owner, number, kind, reading, unitFormat, strings.Repeat(" 0", 22), 0xc0+len(name))
	for _, b := range []byte(name) {
		fmt.Fprintf(&commands, " %d", b)
	}
	return commands.String() + "\n"
}

// startSim starts an ipmi_sim on a free loopback port, and returns its address. It has two
// empty slots, a sensor of the Management Engine and a thermometer.
func startSim(t *testing.T, account simAccount) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	address := socket.LocalAddr().String()
	require.NoError(t, socket.Close())
	keyLine := ""
	if account.key != "" {
		keyLine = `bmc_key "` + account.key + `"`
	}
	dir := t.TempDir()
	config := fmt.Sprintf(`name "sim"
		set_working_mc 0x20
		startlan 1
		addr %s
		priv_limit admin
		allowed_auths_admin md5
		guid %032x
		%s
		endlan
		user 2 true "other" "unrelated" admin 32 md5
		user 3 true "admin" "%s" %s 32 md5
		`, strings.Replace(address, ":", " ", 1), 1, keyLine, account.password, account.level)
	commands := "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x87 0 1\n" +
		sensorCommands("Slot1", 0x20, 1, 0x25, 0x6f) + "sensor_set_bit 0x20 0 1 1 1 0\n" +
		sensorCommands("ME Temp", 0x2c, 2, 1, 1) +
		sensorCommands("Slot2", 0x20, 3, 0x0d, 0x08) + "sensor_set_bit 0x20 0 3 0 1 0\n" +
		sensorCommands("Inlet", 0x20, 4, 1, 1) + "sensor_set_value 0x20 0 4 24 0\nmc_enable 0x20\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lan.conf"), []byte(config), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "commands"), []byte(commands), 0o600))
	sim := exec.CommandContext(t.Context(), "ipmi_sim", "-n", "-c", "lan.conf", "-f", "commands", "-s", dir)
	sim.Dir = dir
	require.NoError(t, sim.Start())
	t.Cleanup(func() { _ = sim.Wait() }) // the end of the test kills it

	probe, err := net.Dial("udp", address)
	require.NoError(t, err)
	defer probe.Close()
	presencePing := []byte{6, 0, 0xff, 6, 0, 0, 0x11, 0xbe, 0x80, 0, 0, 0}
	require.Eventually(t, func() bool {
		_, _ = probe.Write(presencePing) // it fails until the port is open
		_ = probe.SetReadDeadline(time.Now().Add(time.Second))
		_, err := probe.Read(make([]byte, 64))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	return address
}

// A simRelay stands before an ipmi_sim, and counts what passes.
type simRelay struct {
	// logins and accepted count the clients that have begun and finished the handshake.
	logins, accepted atomic.Int32
	// passwords counts requests that are as long as only Set User Password is.
	passwords atomic.Int32
	// hold, if set, is handed the reply to such a request.
	hold func(deliver func())
}

func (s *simRelay) start(t *testing.T, simAddress string) string {
	const rakp1, rakp4, encrypted, twoBlocks = 0x12, 0x15, 0xc0, 48
	var holdNext atomic.Bool
	var seen sync.Map
	countOnce := func(counter *atomic.Int32, p lab.Packet) { // a slow answer has a message sent again
		if _, isRepeated := seen.LoadOrStore(fmt.Sprint(p.Client, " ", p.Data[5]), true); !isRepeated {
			counter.Add(1)
		}
	}
	onRequest := func(p lab.Packet) {
		switch isV2 := p.Data[4] == 6; {
		case isV2 && p.Data[5] == rakp1:
			countOnce(&s.logins, p)
		case isV2 && p.Data[5] == encrypted && p.Data[14] >= twoBlocks:
			s.passwords.Add(1)
			holdNext.Store(s.hold != nil)
		}
		p.Deliver()
	}
	onReply := func(p lab.Packet) {
		if p.Data[4] == 6 && p.Data[5] == rakp4 && p.Data[17] == 0 {
			countOnce(&s.accepted, p)
		}
		if holdNext.Swap(false) {
			s.hold(p.Deliver)
		} else {
			p.Deliver()
		}
	}
	return lab.Relay{OnRequest: onRequest, OnReply: onReply}.Start(t, simAddress)
}

// simRack returns a rack that reaches the addresses over IPMI, and a function that returns the
// command lines of all its programs and of their ancestors.
func simRack(t *testing.T, backend bmc.Backend, addresses ...string) (*rack, func() string) {
	r := newRack(t, make([]clustertest.BMCOptions, len(addresses))...)
	for i, address := range addresses {
		r.endpoints[fmt.Sprint("n", i+1)] = &bmc.Endpoint{Address: address, Order: []bmc.Protocol{bmc.IPMI}}
	}
	dir := t.TempDir()
	const recorder = `#!/bin/sh
pid=$$
while [ "$pid" != %d ] && [ "$pid" -gt 1 ]; do
	cat /proc/$pid/cmdline >>"${0%%/*}/lines"; read -r _ _ _ pid _ </proc/$pid/stat
done
exec "${0##*/}" "$@"
`
	for _, program := range []string{"ipmitool", "ipmipower"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), fmt.Appendf(nil, recorder, os.Getpid()), 0o700))
	}
	r.options.IPMI = bmc.IPMIOptions{
		Backend:       backend,
		IpmitoolPath:  filepath.Join(dir, "ipmitool"),
		IpmipowerPath: filepath.Join(dir, "ipmipower"),
	}
	return r, func() string {
		lines, err := os.ReadFile(filepath.Join(dir, "lines"))
		assert.Equal(t, backend == bmc.Native, os.IsNotExist(err))
		return string(lines)
	}
}

func TestLabPasswordOverIPMI(t *testing.T) {
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	t.Parallel()
	var backends sync.WaitGroup // most of the time is spent waiting for lost replies
	defer backends.Wait()
	for _, backend := range everyBackend {
		backends.Go(func() { t.Run(string(backend), func(t *testing.T) { changePasswordsOverIPMI(t, backend) }) })
	}
}

func changePasswordsOverIPMI(t *testing.T, backend bmc.Backend) {
	relays := []*simRelay{
		{},
		{hold: func(func()) {}},
		{hold: func(deliver func()) { time.AfterFunc(2*time.Second, deliver) }},
		{},
	}
	var addresses []string
	for i, password := range []string{clustertest.BMCPassword, clustertest.BMCPassword, clustertest.BMCPassword, "another"} {
		addresses = append(addresses, relays[i].start(t, startSim(t, simAccount{password: password, level: "admin"})))
	}
	r, commandLines := simRack(t, backend, addresses...)
	r.withPasswords(map[string]string{"new": freshPassword})

	results := r.setPassword(t.Context())
	assert.Equal(t, []string{"new ok changed", "new ok changed", "new ok changed", "neither not sent"}, passwordsOf(results), results)
	results = r.setPassword(t.Context())
	assert.Equal(t, []string{"new ok", "new ok", "new ok", "untouched not sent"}, passwordsOf(results), results)
	for i, relay := range relays[:3] {
		assert.EqualValues(t, 1, relay.passwords.Load(), "sent once to n%d", i+1)
		assert.EqualValues(t, 1, relay.logins.Load()-relay.accepted.Load(), "only the second run tries a wrong password")
	}
	assert.EqualValues(t, 2, relays[3].logins.Load())

	lines := commandLines()
	for _, form := range []string{clustertest.BMCPassword, "pass'9", "0x70 0x61", "0x70\x000x61"} {
		assert.NotContains(t, lines, form)
	}
	r.options.Credential = bmc.Account("other", secrets.New("unrelated"))
	assert.NoError(t, r.client().Power(t.Context(), r.nodes).Err(), "no other account has changed")
}

// IPMI 1.5 does not answer a wrong password, so a client that resends would try it again and again.
func TestLabPasswordOverIPMI15IsTriedOnce(t *testing.T) {
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	t.Parallel()
	atOnce(t, everyBackend, func(t *testing.T, backend bmc.Backend) {
		relay := startRepairRelay(t, startSim(t, simAccount{password: "another", level: "admin"}), 0)
		sound := startSim(t, simAccount{password: clustertest.BMCPassword, level: "admin"})
		r, _ := simRack(t, backend, sound, relay.address)
		r.options.IPMI.Version15 = true
		r.options.IPMI.Timeout = 4 * time.Second
		results := r.withPasswords(map[string]string{"new": freshPassword}).setPassword(t.Context())
		assert.Equal(t, []string{"new ok changed", "neither not sent"}, passwordsOf(results), results)
		assert.EqualValues(t, 2, relay.activations.Load(), "the old password and the new")
	})
}

func TestLabIPMI15TriesAWrongPasswordOnceInAnyCommand(t *testing.T) {
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	t.Parallel()
	atOnce(t, []string{"native", "ipmitool", "ipmipower", "ipmipower alone"}, func(t *testing.T, name string) {
		backend, isAlone := strings.CutSuffix(name, " alone")
		relay := startRepairRelay(t, startSim(t, simAccount{password: "another", level: "admin"}), 0)
		r, _ := simRack(t, bmc.Backend(backend), relay.address)
		if isAlone {
			r.options.IPMI.IpmitoolPath = filepath.Join(t.TempDir(), "missing")
		}
		r.options.IPMI.Version15 = true
		r.options.IPMI.Timeout = 4 * time.Second
		client := r.client()
		assert.ErrorIs(t, client.Power(t.Context(), r.nodes)[0].Err, fault.ErrAuth)
		assert.ErrorIs(t, client.Health(t.Context(), r.nodes)[0].Err, fault.ErrAuth)
		assert.EqualValues(t, 1, relay.activations.Load())
	})
}

// Only the packet that shows the password must not be repeated.
func TestLabIPMI15RepeatsOtherPackets(t *testing.T) {
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	t.Parallel()
	lostLogins := map[bmc.Backend]int32{bmc.Native: 1, bmc.Ipmitool: 2} // ipmitool's first run repeats nothing
	atOnce(t, []bmc.Backend{bmc.Native, bmc.Ipmitool}, func(t *testing.T, backend bmc.Backend) {
		const commandByte, getSessionChallenge = 19, 0x39
		var logins atomic.Int32
		loseOne := func(p lab.Packet) {
			isChallenge := len(p.Data) > commandByte && p.Data[4] == 0 && p.Data[commandByte] == getSessionChallenge
			if !isChallenge || logins.Add(1) != lostLogins[backend] {
				p.Deliver()
			}
		}
		sim := startSim(t, simAccount{password: clustertest.BMCPassword, level: "admin"})
		r, _ := simRack(t, backend, lab.Relay{OnRequest: loseOne}.Start(t, sim))
		r.options.IPMI.Version15 = true
		assert.NoError(t, r.client().Sensors(t.Context(), r.nodes)[0].Err)
		assert.Greater(t, logins.Load(), lostLogins[backend])
	})
}

func TestLabIPMISettingsAndSensors(t *testing.T) {
	lab.Require(t, "ipmi_sim", "ipmitool", "ipmipower")
	t.Parallel()
	const key = "a%s-secret-key"
	ordinary := startSim(t, simAccount{password: clustertest.BMCPassword, level: "admin"})
	operator := startSim(t, simAccount{password: clustertest.BMCPassword, level: "operator"})
	keyed := startSim(t, simAccount{password: clustertest.BMCPassword, level: "admin", key: key})
	power := func(r *rack) error { return r.client().Power(t.Context(), r.nodes)[0].Err }

	for _, backend := range everyBackend {
		t.Run(string(backend)+" sensors", func(t *testing.T) {
			r, _ := simRack(t, backend, ordinary)
			sensors := r.client().Sensors(t.Context(), r.nodes)[0]
			require.NoError(t, sensors.Err)
			assert.Equal(t, []bmc.Sensor{
				{Name: "Slot1", State: "absent", Severity: bmc.OK},
				{Name: "Slot2", State: "absent", Severity: bmc.OK},
				{Name: "Inlet", Value: new(24.0), Unit: "C", Severity: bmc.OK},
			}, sensors.Value)
			health := r.client().Health(t.Context(), r.nodes)[0]
			require.NoError(t, health.Err)
			assert.Equal(t, bmc.OK, health.Value.Severity)
		})

		t.Run(string(backend)+" long password", func(t *testing.T) {
			r, _ := simRack(t, backend, startSim(t, simAccount{password: clustertest.BMCPassword, level: "admin"}))
			r.withPasswords(map[string]string{"new": "twenty bytes exactly"})
			assert.Equal(t, []string{"cut short failed"}, passwordsOf(r.setPassword(t.Context())), "ipmi_sim keeps 16 bytes")
		})

		t.Run(string(backend)+" privilege", func(t *testing.T) {
			r, _ := simRack(t, backend, operator)
			r.endpoints["n1"].Privilege = bmc.PrivilegeUser
			_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOn})
			assert.Error(t, err)
			r.endpoints["n1"].Privilege = bmc.PrivilegeOperator
			assert.NoError(t, power(r))

			refused := r.withPasswords(map[string]string{"new": freshPassword}).setPassword(t.Context())[0]
			assert.Equal(t, bmc.OldPassword, refused.Value.Has)
			assert.ErrorContains(t, refused.Err, "refused Set User Password")
		})

		t.Run(string(backend)+" key", func(t *testing.T) {
			r, commandLines := simRack(t, backend, keyed)
			err := power(r)
			assert.ErrorContains(t, err, "took the password, but it has a Kg key")
			assert.NotErrorIs(t, err, fault.ErrAuth)

			r.withPasswords(map[string]string{"text": key, "hex": fmt.Sprintf("0x%x", key), "wrong": "another key"})
			r.endpoints["n1"].KgCredential = "text"
			if backend == bmc.Native {
				assert.ErrorContains(t, power(r), "set bmc.ipmi.backend to ipmitool or ipmipower")
				return
			}
			assert.NoError(t, power(r))
			r.endpoints["n1"].KgCredential = "hex"
			assert.NoError(t, r.client().Health(t.Context(), r.nodes)[0].Err)
			r.endpoints["n1"].KgCredential = "wrong"
			assert.ErrorContains(t, power(r), "not the Kg key")
			assert.NotContains(t, commandLines(), "secret-key")
			assert.NotContains(t, commandLines(), fmt.Sprintf("%x", key))
		})
	}
}

// ipmi_sim gives any account any level, so here the backends meet go-ipmi's BMC.
func TestLabAnOperatorAccountNeedsItsLevel(t *testing.T) {
	lab.Require(t, "ipmitool", "ipmipower")
	t.Parallel()
	for _, backend := range everyBackend {
		r := ipmiRack(t, startIPMIAt(t, ipmibmc.PrivilegeLevelOperator, 3))
		r.options.IPMI.Backend = backend
		assert.ErrorContains(t, r.client().Power(t.Context(), r.nodes)[0].Err, "set bmc.ipmi.privilege", backend)
		r.endpoints["n1"].Privilege = bmc.PrivilegeOperator
		assert.NoError(t, r.client().Power(t.Context(), r.nodes)[0].Err, backend)
	}
}
