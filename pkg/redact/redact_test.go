package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/redact"
)

func ExampleCredentials() {
	fmt.Println(redact.Credentials("mount -o user=ada,password=hunter2 //files/home"))
	// Output: mount -o user=ada,password=[hidden] //files/home
}

func ExampleValue() {
	fmt.Println(redact.Value("db.password", "hunter2"), redact.Value("db.user", "ada"))
	// Output: [hidden] ada
}

func TestCredentialsAreHidden(t *testing.T) {
	for _, form := range []string{
		"password=%s", "DB_PASS=%s next", "Password: %s", "user ada pass: %s", "did not pass: token=%s", `{"apiKey": "a b %s"}`, `{\"token\":\"a %s\"}`, "secret => 'a %s'",
		"AWS_SECRET_ACCESS_KEY=%s", "SLURM_JWT=%s", "StoragePass=%s", "tool --password %s", "tool --api-key %s",
		"the password is %s", "the password is not%s", "the password is not set, so token=%s", `with password "a %s`, "https://ada:%s@git.example/x", "https://ada:%s…", "GET /x?access_token=%s",
		"Authorization: Basic %s", "sent Bearer %s", "COMMAND=/usr/bin/ipmitool -p 623 -U admin -P %s power on",
		"sshpass -p %s ssh", "mysql -uroot -p%s", "curl -k -u root:%s", "ldapsearch -x -w %s", "snmpwalk -v2c -c %s pdu",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n-----END OPENSSH PRIVATE KEY-----", "-----BEGIN PRIVATE KEY----- %s",
		"got eyJhbGciOiJIUzI1NiJ9.e30.%s", "ghp_%s0123456789", "root:$6$salt$%s:19000", "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9u%s",
	} {
		got := redact.Credentials(fmt.Sprintf(form, "Hunter2xyz"))
		assert.NotContains(t, got, "Hunter2", form)
		assert.Contains(t, got, "[hidden]", form)
		assert.Equal(t, got, redact.Credentials(got), "hiding twice changes nothing")
	}
}

func TestOrdinaryLinesStay(t *testing.T) {
	for _, line := range []string{
		"Failed password for root from 192.0.2.1 port 22 ssh2",
		"Accepted publickey for ada: ED25519 SHA256:b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQA",
		"ada : TTY=pts/0 ; PWD=/home/ada ; USER=root ; COMMAND=/bin/ls",
		"NVRM: Xid (PCI:0000:91:00): 79, pid=1, GPU has fallen off the bus",
		"its password is to be asked for; the key needs a passphrase: use a terminal; --credential is not for an agent",
		"wait for these checks to pass: gpu, kernel",
		"checks passed: 7, bypass=1, http://mirror:8080/repo",
		"/sys/devices/system/cpu/cpu0/cache/index0/shared/cpu/list " + strings.Repeat("0a1b", 16),
	} {
		assert.Equal(t, line, redact.Credentials(line))
	}
}

func FuzzNamedPasswordIsHiddenInAnyLine(f *testing.F) {
	f.Add("mount -o user=ada")
	f.Add(`{"token": "a`)
	f.Fuzz(func(t *testing.T, rest string) {
		if !strings.Contains(rest, "Hunter2") {
			assert.NotContains(t, redact.Credentials("password=Hunter2 "+rest), "Hunter2")
		}
	})
}
