package bmc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// mostRefusals is how many wrong passwords in a row a change of passwords may try. Some BMCs
// lock the account at the third.
const mostRefusals = 2

// ErrMayLock marks a login that was not tried, since one more wrong password could lock the account.
var ErrMayLock = errors.New("another try could lock the account")

// refusals are the wrong passwords that changes of passwords have lately tried on an account,
// with no login in between. They are stored as "TIME COUNT CREDENTIAL".
type refusals struct {
	count int
	// latest is the time of the last one, and credential the name of its credential.
	latest     time.Time
	credential string
}

// accountKey names the account in the store of refusals.
func (b *BMC) accountKey() string { return b.credential.Username + "@" + b.address() }

func (b *BMC) refusals() refusals {
	stored, _ := b.client.refusals.get(b.accountKey()) // the plan has refused a damaged file
	timeText, rest, _ := strings.Cut(stored, " ")
	countText, credential, _ := strings.Cut(rest, " ")
	latest, timeErr := time.Parse(time.RFC3339, timeText)
	count, countErr := strconv.Atoi(countText)
	if timeErr != nil || countErr != nil || time.Since(latest).Abs() >= lockoutMemory {
		return refusals{}
	}
	return refusals{count: count, latest: latest, credential: credential}
}

func (b *BMC) countRefusal() {
	now := time.Now().UTC().Format(time.RFC3339)
	b.client.refusals.put(b.accountKey(), fmt.Sprintf("%s %d %s", now, b.refusals().count+1, b.endpoint.Credential))
}

// resetRefusals follows any login that has worked, as the BMC's own count does.
func (b *BMC) resetRefusals() {
	if stored, _ := b.client.refusals.get(b.accountKey()); stored != "" {
		b.client.refusals.put(b.accountKey(), "")
	}
}

// checkMayTry refuses a login that could lock the account.
func (b *BMC) checkMayTry() error {
	refused := b.refusals()
	if refused.count < mostRefusals {
		return nil
	}
	left := time.Until(refused.latest.Add(lockoutMemory)).Round(time.Second)
	err := fault.Errorf(fault.Unreachable,
		"%s has just refused %d passwords of %s, and another could lock the account; wait %v, or first log in with the right one",
		b.address(), refused.count, b.credential.Username, left)
	return fault.Mark(err, ErrMayLock, fault.ErrNotSent)
}
