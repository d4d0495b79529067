package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// newYearClock is a node two hours east of UTC, which booted two hours before 00:30 on 1 January 2026.
const newYearClock = "#clock 1767220200 +0200 7200.00\n"

func parseLogOutput(t *testing.T, query LogQuery, output string) (Log, error) {
	search, err := newLogSearch(query, 1)
	require.NoError(t, err)
	return search.parse("exe1", strings.NewReader(output), "")
}

func logTexts(log Log) (texts []string) {
	for _, e := range log.Entries {
		texts = append(texts, fmt.Sprintf("%s %s[%d] %s", e.Time.UTC().Format(time.DateTime), e.Program, e.PID, e.Message))
	}
	return texts
}

func TestLogsWithoutAJournalGetTheirTimesFromTheNodesClock(t *testing.T) {
	t.Parallel()
	log, err := parseLogOutput(t, LogQuery{}, newYearClock+`#dmesg 100
[   60.500000] first
 continued
#syslog 100 /var/log/messages
Dec 31 20:00:00 exe1 slurmd[7]: of the boot before
Dec 31 23:59:59 exe1 slurmd[8]: of the old year
Jan  1 00:00:01 exe1 daemon.info chronyd: of the new year
2025-12-31T22:10:00.5+00:00 exe1 kernel: [ 6000.5] stamped twice
#end
`)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"2025-12-31 20:31:00 kernel[0] first",
		"2025-12-31 20:31:00 kernel[0] continued",
		"2025-12-31 21:59:59 slurmd[8] of the old year",
		"2025-12-31 22:00:01 chronyd[0] of the new year",
		"2025-12-31 22:10:00 kernel[0] stamped twice",
	}, logTexts(log))
	assert.Equal(t, []string{"dmesg", "/var/log/messages"}, log.Fallbacks)
}

func TestALogThatWasNotReadWholeIsNeverSilent(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]string{
		"":                             "breaks off",
		"#journal 5\n#exit 1\n#end\n":  "journalctl failed: exit 1",
		"#journal 5\nnonsense\n#end\n": "a form that is not known",
		"#dmesg 5\n[1.0] a\n#end\n":    "its clock cannot be read",
	} {
		_, err := parseLogOutput(t, LogQuery{}, output)
		assert.ErrorContains(t, err, want)
	}
	log, err := parseLogOutput(t, LogQuery{Pattern: "Xid"}, newYearClock+"#dmesg 2\n[1.0] a\n[2.0] b\n#end\n")
	require.NoError(t, err)
	assert.True(t, log.Cut, "older lines were not searched")
}

func TestBadLogQueriesAreRefused(t *testing.T) {
	t.Parallel()
	for _, query := range []LogQuery{{Pattern: "("}, {Units: []string{" "}}, {Units: []string{"a\n#end"}}, {Limit: -1}, {Limit: 2001}} {
		_, err := newLogSearch(query, 1000)
		assert.Equal(t, fault.Usage, fault.Of(err), "%+v", query)
	}
}

func FuzzParseLog(f *testing.F) {
	f.Add(newYearClock + "#syslog 9 f\nJan  1 00:00:01 h p[1]: m\n#dmesg 1\n[1] m\n#end\n")
	f.Add(`#journal 2` + "\n" + `{"__REALTIME_TIMESTAMP":"1","MESSAGE":[27,255],"_PID":["1","2"]}` + "\n#end\n")
	f.Fuzz(func(t *testing.T, output string) {
		log, _ := parseLogOutput(t, LogQuery{Limit: 2}, output) // a failed parse gives an empty log
		assert.LessOrEqual(t, len(log.Entries), 2)
		for _, e := range log.Entries {
			_, err := e.Time.UTC().MarshalJSON()
			assert.NoError(t, err)
		}
	})
}
