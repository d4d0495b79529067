package doctor

// tunnels finds those that could not be started on this machine.
func (e examination) tunnels() (report Report) {
	client, err := e.cluster.Tunnels()
	if err != nil { // the state directory has a check of its own
		return nil
	}
	for _, t := range client.Tunnels() {
		if err := t.Check(); err != nil {
			report = append(report, failed("tunnels."+t.Name, err.Error(), "correct that, then run: clusterctl tunnel list"))
		} else {
			report = append(report, passed("tunnels."+t.Name, "through %s", t.Destination()))
		}
	}
	return report
}
