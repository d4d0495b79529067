package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

const accountServicePath = Root + "/AccountService"

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// An Account is a user of the BMC, with the BMC's rules for passwords.
type Account struct {
	Version
	UserName string
	service  accountService
}

// An accountService has zero for a length that the BMC does not limit.
type accountService struct {
	Accounts          Link
	MinPasswordLength int
	MaxPasswordLength int
}

// CheckLogin proves that the BMC takes the password, by a read that needs one.
func (c *Conn) CheckLogin(ctx context.Context) error {
	_, _, err := c.readAccountService(ctx)
	return err
}

// readAccountService returns the service, or else the path of the own account. That is all
// that a BMC tells while the password must be changed, as it must on a new machine.
func (c *Conn) readAccountService(ctx context.Context) (service accountService, ownPath string, err error) {
	reply, err := c.Get(ctx, accountServicePath)
	switch {
	case Absent(err):
		return service, "", fault.Mark(err, ErrNoService)
	case hasMessage(err, ".PasswordChangeRequired"):
		for _, info := range errorInBody(reply).ExtendedInfos {
			if strings.HasSuffix(info.MessageID, ".PasswordChangeRequired") && len(info.MessageArgs) > 0 {
				return service, info.MessageArgs[0], nil
			}
		}
		return service, "", err
	case err != nil:
		return service, "", err
	}
	return service, "", decode(accountServicePath, reply.Body, &service)
}

// OwnAccount finds the account with which the Conn logs in.
func (c *Conn) OwnAccount(ctx context.Context) (*Account, error) {
	service, ownPath, err := c.readAccountService(ctx)
	if err != nil {
		return nil, err
	}
	links := []Link{{Path: ownPath}}
	if ownPath == "" {
		links, err = c.links(ctx, service.Accounts.Path)
		if err != nil {
			return nil, err
		}
	}
	// Where the id is the name, one request is enough.
	if i := slices.IndexFunc(links, func(l Link) bool { return l.Base() == c.config.Username }); i > 0 {
		links[0], links[i] = links[i], links[0]
	}
	for _, link := range links {
		account := &Account{service: service}
		err := c.readVersion(ctx, link.Path, account, &account.Version)
		if Absent(err) || Status(err) == http.StatusForbidden {
			continue // an operator may see no account but the own
		}
		if err != nil {
			return nil, err
		}
		if account.UserName == c.config.Username {
			return account, nil
		}
	}
	return nil, fmt.Errorf("%s has no account %q of its own; it may come from a directory, or be spelt otherwise",
		c.config.Address, c.config.Username)
}

// CheckLength refuses a password that the BMC says it would not take. Some would cut it short.
func (a *Account) CheckLength(password secrets.Value) error {
	length := utf8.RuneCountInString(password.Reveal())
	if least := a.service.MinPasswordLength; length < least {
		return fmt.Errorf("the new password is too short: this BMC needs at least %d characters", least)
	}
	if most := a.service.MaxPasswordLength; most > 0 && length > most {
		return fmt.Errorf("the new password is too long: this BMC takes at most %d characters", most)
	}
	return nil
}

// SetPassword sends the account's new password. It follows no task, since each poll could be a
// login with a password that no longer holds.
func (c *Conn) SetPassword(ctx context.Context, a *Account, password secrets.Value) error {
	body, err := json.Marshal(map[string]string{"Password": password.Reveal()})
	if err != nil {
		return err
	}
	_, err = sendTagged(ctx, a.Version, request{method: http.MethodPatch, link: a.Path, body: body, secret: password}, c.handOver)
	return err
}

// hasMessage reports whether the BMC has refused a request with a message whose id holds part.
func hasMessage(err error, part string) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && slices.ContainsFunc(refusal.messageIDs, func(id string) bool { return strings.Contains(id, part) })
}

// withoutSecret hides a secret in the body of an answer, however JSON has escaped it there.
func withoutSecret(body []byte, secret secrets.Value) []byte {
	plain := secret.Reveal()
	if plain == "" {
		return body
	}
	quoted, _ := json.Marshal(plain) // a string cannot fail
	hide := strings.NewReplacer(plain, secret.String(), string(quoted[1:len(quoted)-1]), secret.String())
	if !json.Valid(body) {
		return []byte(hide.Replace(string(body)))
	}
	return jsonString.ReplaceAllFunc(body, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text)            // the body is valid
		hidden, _ := json.Marshal(hide.Replace(text)) // a string cannot fail
		return hidden
	})
}
