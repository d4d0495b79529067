package sim

import "github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"

// RefusingPort returns a port that refuses connections until the site is closed.
func (s *Site) RefusingPort() (int, error) { return s.reserve(0) }

func (s *Site) reserve(port int) (int, error) {
	port, release, err := loopback.Reserve(port)
	if err == nil {
		s.OnClose(release)
	}
	return port, err
}
