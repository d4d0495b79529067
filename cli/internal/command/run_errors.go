package command

import (
	"errors"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// sudoHints names the way around a sudo that refused.
func sudoHints(err error) []string {
	if _, refused := errors.AsType[*transport.SudoError](err); !refused {
		return nil
	}
	return []string{"to work without sudo, log in as root: -r in place of --sudo, or for a role user: root in place of sudo: true"}
}
