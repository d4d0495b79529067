package bmc_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A rack is simulated BMCs for the nodes n1 and on, and the options that reach them.
type rack struct {
	t         testing.TB
	bmcs      []clustertest.BMC
	nodes     nodeset.Set
	endpoints map[string]*bmc.Endpoint
	options   bmc.Options

	mu    sync.Mutex
	notes []string
}

func newRack(t testing.TB, machines ...clustertest.BMCOptions) *rack {
	r := &rack{t: t, endpoints: map[string]*bmc.Endpoint{}, nodes: nodeset.MustParse(fmt.Sprintf("n[1-%d]", len(machines)))}
	for i, machine := range machines {
		b, err := clustertest.StartBMC(machine)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		r.bmcs = append(r.bmcs, b)
		r.endpoints[fmt.Sprint("n", i+1)] = &bmc.Endpoint{Address: b.Addr(), Order: []bmc.Protocol{bmc.Redfish}}
	}
	dir := t.TempDir()
	r.options = bmc.Options{
		Credential: bmc.Account(clustertest.BMCUsername, secrets.New(clustertest.BMCPassword)),
		Redfish:    bmc.RedfishOptions{PinFile: filepath.Join(dir, "pins"), SystemFile: filepath.Join(dir, "systems")},
		Locate: func(node string) (bmc.Endpoint, error) {
			if e := r.endpoints[node]; e != nil {
				return *e, nil
			}
			return bmc.Endpoint{}, nil
		},
		Note: func(text string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notes = append(r.notes, text)
		},
	}
	return r
}

// client stands for a new run of the command.
func (r *rack) client() *bmc.Client {
	c, err := bmc.New(r.options)
	require.NoError(r.t, err)
	return c
}

func (r *rack) first() *bmc.BMC {
	b, err := r.client().BMC(r.t.Context(), "n1")
	require.NoError(r.t, err)
	return b
}

// sent counts the requests to the first BMC that start with prefix.
func (r *rack) sent(prefix string) (count int) {
	for _, request := range r.bmcs[0].Stats().Requests {
		if strings.HasPrefix(request, prefix) {
			count++
		}
	}
	return count
}

func (r *rack) changes() []string { return r.bmcs[0].Stats().Changes }

func with(quirks clustertest.BMCQuirk) clustertest.BMCOptions {
	return clustertest.BMCOptions{Quirks: quirks}
}

var plain, off = clustertest.BMCOptions{}, clustertest.BMCOptions{Off: true}

func capture(t testing.TB, name string) clustertest.BMCOptions {
	data, err := os.ReadFile(lab.Data(t, "redfish/"+name+".json"))
	require.NoError(t, err)
	return clustertest.BMCOptions{Capture: data}
}
