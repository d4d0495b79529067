package ipmi

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// Commands of the application group: IPMI 2.0, section 22.
const (
	getSessionInfo  = 0x3d
	getUserName     = 0x46
	setUserPassword = 0x47
)

const (
	// maxUserID is the highest number of an account, and the mask for such a number.
	maxUserID = 0x3f
	// shortField and longField are the sizes of a name or a password, which zeros fill up.
	shortField = 16
	longField  = 20
)

// UserID returns the number of the account with which the link has logged in.
func UserID(ctx context.Context, l Link, username string) (byte, error) {
	const thisSession, userByte = 0, 3
	info, err := l.Raw(ctx, Request{
		name:    "Get Session Info",
		group:   appGroup,
		command: getSessionInfo,
		data:    []byte{thisSession},
	})
	if err != nil && !isRefusal(err) {
		return 0, err
	}
	// The session's own word comes first, since two accounts may have one name.
	var candidates []byte
	if err == nil && len(info) > userByte {
		candidates = append(candidates, info[userByte]&maxUserID)
	}
	for id := range byte(maxUserID) {
		candidates = append(candidates, id+1)
	}
	for _, id := range candidates {
		request := Request{name: "Get User Name", group: appGroup, command: getUserName, data: []byte{id}}
		name, err := readAtLeast(ctx, l, request, shortField)
		if err != nil && !isRefusal(err) {
			return 0, err
		}
		if err == nil && string(name[:shortField]) == string(filledUp(username, shortField)) {
			return id, nil
		}
	}
	err = fmt.Errorf("the BMC shows no account %q; only the privilege level administrator may change one", username)
	return 0, notSent(err)
}

// CutShort returns what is left of a password on a BMC that takes a long one, but keeps only a
// short one. It returns false if that is the whole password.
func CutShort(password secrets.Value) (secrets.Value, bool) {
	text := password.Reveal()
	return secrets.New(text[:min(len(text), shortField)]), len(text) > shortField
}

// SetPassword sends an account's new password, once. [Config.Check] must have passed it.
func SetPassword(ctx context.Context, l Link, userID byte, password secrets.Value) error {
	const isLong, operationSet = 0x80, 0x02
	size := shortField
	if len(password.Reveal()) > shortField {
		size = longField
		userID |= isLong
	}
	_, err := l.Raw(ctx, Request{
		name:    "Set User Password",
		group:   appGroup,
		command: setUserPassword,
		data:    append([]byte{userID, operationSet}, filledUp(password.Reveal(), size)...),
		changes: true,
		secret:  true,
	})
	return err
}

func filledUp(text string, size int) []byte {
	field := make([]byte, size)
	copy(field, text)
	return field
}
