package config

import "time"

// Team names the state that several administrators share.
type Team struct {
	Dir     string        `key:"dir" is:"path" doc:"A directory, setgid and writable by the team's group, for the audit log and other shared state"`
	Timeout time.Duration `key:"timeout" default:"5s" doc:"How long that directory may hang before a command goes on without it"`
}
