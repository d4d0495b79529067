package fabric

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzToolOutputCanBeShown(f *testing.F) {
	f.Add("CA 'mlx5_0'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: Active\n\t\tRate: 100\n\t\tBase lid: 3\n\t\tPort GUID: 0x01\n")
	f.Add("CA 'mlx5_0'\n\tPort 1:\n\t\tRate: inf\n")
	f.Add(`0x0000000000000001 "n1 mlx5_0" 3 1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==> 0x0000000000000002 1 7[  ] "sw" ( )` + "\n")
	f.Add("State : Active\nSpeed : N/A\nLinkDownedCounter:....3\tPortXmitData:....9\n")
	f.Fuzz(func(t *testing.T, text string) {
		adapters := parseAdapters(text)
		assert.Len(t, adapters, strings.Count("\n"+text, "\nCA '"))
		s, deadEnds := parseLinks(text)
		for guid, link := range s.links {
			assert.Equal(t, guid, link.GUID)
			assert.True(t, link.seen())
			assert.Contains(t, s.links, link.Peer.GUID, "a link is known from both ends")
		}
		counters := append(parseCounters(counterField(), text), parseCounters(reportField(), text)...)
		_, err := json.Marshal([]any{adapters, deadEnds, counters, parseCable("d", text), parseErrorReport(text), parseSettings(deviceOutput{text: text})})
		require.NoError(t, err)
	})
}
