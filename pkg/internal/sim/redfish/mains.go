package redfish

// SetMains gives or takes the machine's power supply. Without it the BMC drops
// every request, and with it back the system is on if it was before.
func (b *BMC) SetMains(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.noMains != on {
		return
	}
	if b.resources == nil {
		b.load()
	}
	if b.noMains = !on; b.resources[key(systemPath)]["PowerState"] == "On" && b.options.OnPower != nil {
		b.options.OnPower(on)
	}
}
