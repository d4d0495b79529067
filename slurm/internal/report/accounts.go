package report

import (
	"fmt"
	"strings"
)

// AccountFormat is the sacctmgr format that [Accounts] reads. sacctmgr offers no choice of
// delimiter, so each free text is followed by the account's own name, twice. The widths cut
// nothing. They only keep sacctmgr from dropping a repeated field.
const AccountFormat = "Account,Coordinators,Organization,Account%1,Account%2,Description,Account%3,Account%4"

// An Account is what the database says of an account on all its clusters.
type Account struct {
	Coordinators []string
	Organization string
	Description  string
}

// Accounts reads rows of [AccountFormat], and returns them by name. If a text imitates the end
// of its row, the true end is left over. That is an error, as a broken row or as a second one.
func Accounts(text string) (map[string]Account, error) {
	accounts := map[string]Account{}
	for text != "" {
		name, account, rest, ok := cutAccount(text)
		_, seen := accounts[name]
		if !ok || seen {
			const problem = "the organization and description of row %d cannot be told apart: %q"
			return nil, fmt.Errorf(problem, len(accounts)+1, firstLine(text))
		}
		accounts[name] = account
		text = rest
	}
	return accounts, nil
}

// cutAccount reads the first row of the text. It fails unless the row can be read in just one way.
func cutAccount(text string) (name string, account Account, rest string, ok bool) {
	name, rest, _ = strings.Cut(text, "|")
	coordinators, rest, _ := strings.Cut(rest, "|")
	terminator := "|" + name + "|" + name
	texts, rest, whole := strings.Cut(rest, terminator+"\n")

	separator := terminator + "|"
	organization, description, found := strings.Cut(texts, separator)
	if !whole || !found || strings.LastIndex(texts, separator) != len(organization) {
		return "", Account{}, "", false
	}
	row := Row{fields: []string{coordinators}}
	return name, Account{Coordinators: row.List(), Organization: organization, Description: description}, rest, true
}
