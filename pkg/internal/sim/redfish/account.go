package redfish

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

const accountsPath = root + "/AccountService/Accounts"

// An account is the state of the one user who can log in.
type account struct {
	// path is the key of the account's resource. It is empty if a capture has none.
	path       string
	password   string
	wasChanged bool
	// failures counts the wrong passwords since the last right one.
	failures int
	// sessions has the key of each open session's resource, by its token.
	sessions map[string]string
	// logins counts the sessions that were opened.
	logins int
}

// Password returns the password that the account has now.
func (b *BMC) Password() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.account.password
}

func (b *BMC) addAccounts(resources map[string]Object) {
	resources[root]["AccountService"] = link(root + "/AccountService")
	resources[root+"/AccountService"] = Object{"Accounts": link(accountsPath), "MinPasswordLength": 8, "MaxPasswordLength": 20}
	resources[accountsPath] = collection(accountsPath+"/1", accountsPath+"/2")
	resources[accountsPath+"/1"] = Object{"UserName": "monitor", "RoleId": "ReadOnly", "Enabled": true, "Password": nil}
	resources[accountsPath+"/2"] = Object{"UserName": b.options.Username, "RoleId": "Administrator", "Enabled": true, "Password": nil}
}

// findAccount looks for the resource of the user. If a capture has no such user, its root takes the name.
func (b *BMC) findAccount() {
	for _, name := range []string{b.options.Username, "root"} {
		for path, resource := range b.resources {
			if strings.HasPrefix(path, key(accountsPath)+"/") && resource["UserName"] == name {
				resource["UserName"] = b.options.Username
				b.account.path = path
				return
			}
		}
	}
}

// checkLogin returns the refusal of a request that is not let in, or nil.
func (b *BMC) checkLogin(r *http.Request, path string, request Object) *answer {
	isLogin := path == key(sessionsPath) && r.Method == http.MethodPost
	token := r.Header.Get("X-Auth-Token")
	username, password, _ := r.BasicAuth()
	var isLetIn bool
	switch {
	case path == root:
		return nil
	case isLogin:
		isLetIn = b.checkPassword(text(request, "UserName"), text(request, "Password"))
	case token != "":
		isLetIn = b.account.sessions[token] != ""
	case b.has(SessionsOnly):
		b.stats.RefusedPasswords++
	default:
		isLetIn = b.checkPassword(username, password)
	}
	if !isLetIn {
		return new(refuse(http.StatusUnauthorized, "NoValidSession", "There is no valid session."))
	}
	mustChange := b.has(FactoryPassword) && !b.account.wasChanged
	if mustChange && path != b.account.path && !strings.HasPrefix(path, key(sessionsPath)) {
		refusal := refuse(http.StatusForbidden, "PasswordChangeRequired", "The password must be changed first.")
		message := list(at(refusal.body, "error"), "@Message.ExtendedInfo")[0].(Object)
		message["MessageArgs"] = []any{b.account.path}
		return &refusal
	}
	return nil
}

// checkPassword counts a wrong password. A locked account stays locked.
func (b *BMC) checkPassword(username, password string) bool {
	isLocked := b.options.LockAfter > 0 && b.account.failures >= b.options.LockAfter
	if isLocked || username != b.options.Username || password != b.account.password {
		b.stats.RefusedPasswords++
		b.account.failures++
		return false
	}
	b.account.failures = 0
	return true
}

// session opens or closes a session.
func (b *BMC) session(method, path string) answer {
	sessions := b.account.sessions
	switch {
	case method == http.MethodDelete:
		maps.DeleteFunc(sessions, func(_, session string) bool { return session == path })
		return answer{status: http.StatusNoContent}
	case len(sessions) == sessionSlots:
		return refuse(http.StatusServiceUnavailable, "SessionLimitExceeded", "All sessions are in use.")
	}
	b.account.logins++
	a := answer{status: http.StatusCreated, location: sessionsPath + "/" + strconv.Itoa(b.account.logins), token: rand.Text()}
	sessions[a.token] = key(a.location)
	return a
}

// patchPassword changes a password, which ends the account's sessions. Like some firmware, it
// quotes a password that it does not take: here, one with a space.
func (b *BMC) patchPassword(resource Object, password string) answer {
	if strings.Contains(password, " ") {
		return refuse(http.StatusBadRequest, "PropertyValueFormatError", "The value '"+password+"' of Password has a wrong format.")
	}
	if b.has(IgnoresRepairs) {
		return b.success()
	}
	if resource["UserName"] == b.options.Username {
		b.account.password = password
		b.account.wasChanged = true
		clear(b.account.sessions)
	}
	b.record("password %s", resource["UserName"])
	return b.success()
}
