package report

import (
	"fmt"
	"strings"
)

// AccountFormat is the sacctmgr format that [Accounts] reads. sacctmgr has no
// choice of delimiter, so the account's own name, twice, ends each free text.
// The widths cut nothing; they only keep sacctmgr from dropping a repeated field.
const AccountFormat = "Account,Coordinators,Organization,Account%1,Account%2,Description,Account%3,Account%4"

// An Account is what the database says of an account on all its clusters.
type Account struct {
	Coordinators              []string
	Organization, Description string
}

// Accounts reads rows of [AccountFormat], by name. A text that imitates the end of
// its row leaves the true end over, which then fails as a broken or second row.
func Accounts(text string) (map[string]Account, error) {
	accounts := map[string]Account{}
	for text != "" {
		start := text
		name, rest, _ := strings.Cut(text, "|")
		coordinators, rest, _ := strings.Cut(rest, "|")
		fence := "|" + name + "|" + name
		texts, rest, whole := strings.Cut(rest, fence+"\n")
		at := strings.Index(texts, fence+"|")
		if _, seen := accounts[name]; seen || !whole || at < 0 || at != strings.LastIndex(texts, fence+"|") {
			return nil, fmt.Errorf("the organization and description of row %d cannot be told apart: %q", len(accounts)+1, firstLine(start))
		}
		row := Row{fields: []string{coordinators}}
		accounts[name] = Account{
			Coordinators: row.List(),
			Organization: texts[:at],
			Description:  texts[at+len(fence)+1:],
		}
		text = rest
	}
	return accounts, nil
}
