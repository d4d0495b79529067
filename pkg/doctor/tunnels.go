package doctor

// tunnels checks that each tunnel could be started on this machine.
func (k checker) tunnels() Report {
	client, err := k.cluster.Tunnels()
	if err != nil {
		return nil // the state directory is the cause, and has a check of its own
	}
	var report Report
	for _, tunnel := range client.Tunnels() {
		name := "tunnels." + tunnel.Name
		if err := tunnel.Check(); err != nil {
			report = append(report, failed(name, err.Error(), "correct that, then run: clusterctl tunnel list"))
			continue
		}
		report = append(report, passed(name, "through %s", tunnel.Destination()))
	}
	return report
}
