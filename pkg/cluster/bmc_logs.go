package cluster

import (
	"path/filepath"

	"github.com/clusterctl/clusterctl/bmc"
)

// savedLogsDir is the directory, within that of the state, for hardware logs that were cleared.
const savedLogsDir = "bmc-logs"

// SavedLogs returns where [bmc.Client.PlanClearLog] is to save the logs. It is nil if there is no
// state directory. A temporary directory never stands in, since the logs would be lost with it.
func (c *Cluster) SavedLogs() bmc.LogStore {
	if c.state.dir == "" {
		return nil
	}
	return bmc.LogDir(filepath.Join(c.state.dir, savedLogsDir))
}
