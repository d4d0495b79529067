package cluster

import (
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// TeamDir returns the directory that team.dir names, or nil if that key is not set. The call
// does not touch the directory, so a command that needs nothing from it never waits for it.
//
// Each kind of state has its own [statefile.Shared.Sub], such as "audit". The clusters of a
// site share the directory, and a context's name is one person's choice. So what is stored
// there is told apart by [Cluster.Name].
func (c *Cluster) TeamDir() *statefile.Shared { return c.state.team }

func newTeamDir(team config.Team) *statefile.Shared {
	if team.Dir == "" {
		return nil
	}
	return statefile.NewShared(team.Dir, team.Timeout)
}

// Operator names the person at work. Behind sudo that is, for example, "ada as root". What is
// stored for the team holds this text, and a reader passes it to [statefile.SharedFile.Author].
func (c *Cluster) Operator() string {
	return statefile.Operator(c.options.getenv("SUDO_USER"))
}

// goOnWithoutTeam decides what follows an error of the team's directory. If the directory is
// refused, it returns the error. Otherwise it returns nil, and the caller goes on with private
// state. The operator is told once of each consequence, such as "this change is recorded privately".
func (c *Cluster) goOnWithoutTeam(err error, consequence string) error {
	if errors.Is(err, statefile.ErrUnsafe) {
		return err
	}
	if _, noted := c.state.teamNotes.LoadOrStore(consequence, true); !noted {
		c.options.Note(fmt.Sprintf("%s, since the team's directory (team.dir) cannot be used: %v", consequence, err))
	}
	return nil
}
