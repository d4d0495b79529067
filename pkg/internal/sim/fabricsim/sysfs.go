package fabricsim

import "github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"

// plantSysfs gives the host the files in which the kernel describes the adapter.
func (a *Adapter) plantSysfs() {
	plant := func(name string, content func() string) {
		seed := vfs.Seed{Mode: 0o444, Content: func() string { return content() + "\n" }}
		a.Host.Plant("/sys/class/infiniband/"+device+"/"+name, seed)
	}
	byLink := func(plugged, pulled string) func() string {
		return func() string {
			if a.Host.Link.Pulled.Load() {
				return pulled
			}
			return plugged
		}
	}
	plant("fw_ver", func() string { return a.Firmware })
	plant("ports/1/link_layer", func() string { return "InfiniBand" })
	plant("ports/1/state", byLink("4: ACTIVE", "1: DOWN"))
	plant("ports/1/phys_state", byLink("5: LinkUp", "2: Polling"))
	plant("ports/1/rate", byLink("200 Gb/sec (4X HDR)", "10 Gb/sec (4X SDR)"))
}
