package doctor

import (
	"slices"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// pdus checks that recorded outlets could be switched. It asks no PDU, since that
// would take a password.
func (k checker) pdus() Report {
	const name = "bmc.pdu"
	pdus, err := k.cluster.PDUs()
	if err != nil {
		return Report{failed(name, err.Error(), "correct that, then run: clusterctl pdu list")}
	}
	pdus = slices.DeleteFunc(pdus, func(p cluster.RackPDU) bool { return p.Assumed })
	if len(pdus) == 0 {
		return nil
	}
	if _, err := k.cluster.PDU(); err != nil {
		return Report{warned(name, err.Error(), "correct that, then try: clusterctl pdu status RACK")}
	}
	return Report{passed(name, "every recorded outlet has a PDU, and there is a credential")}
}
