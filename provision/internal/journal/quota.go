package journal

import (
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Quota is a number of nodes, or a percentage of a run's nodes. It is stored as the text 4 or 10%.
type Quota struct {
	Count   int
	Percent bool
}

// ParseQuota reads the text of a quota. It refuses zero, with which a run would never end.
func ParseQuota(text string) (Quota, error) {
	digits, percent := strings.CutSuffix(text, "%")
	count, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || count < 1 || percent && count > 100 {
		return Quota{}, fault.Errorf(fault.Usage,
			"%q is neither a number of nodes, from 1, nor a share from 1%% to 100%%", text)
	}
	return Quota{Count: int(count), Percent: percent}, nil
}

func (q Quota) String() string {
	if q.Percent {
		return strconv.Itoa(q.Count) + "%"
	}
	return strconv.Itoa(q.Count)
}

// MarshalText writes the same text as String.
func (q Quota) MarshalText() ([]byte, error) {
	return []byte(q.String()), nil
}

// UnmarshalText reads the text as [ParseQuota] does.
func (q *Quota) UnmarshalText(text []byte) error {
	parsed, err := ParseQuota(string(text))
	if err != nil {
		return err
	}
	*q = parsed
	return nil
}
