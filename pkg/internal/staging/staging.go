// Package staging names the temporary files of copies, and recognises those that
// a killed copy has left behind.
//
// A name holds the machine and the process that made it. On that machine a name is
// abandoned as soon as the process has ended. No other machine can know that, since
// a directory may be shared, so there a name is abandoned after a day without change.
package staging

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxIdle is how long a name from another machine may stay unchanged. It is also in staging.sh.
	maxIdle = 24 * time.Hour
	// RefreshInterval is how often a running copy must touch a name that it does not write to.
	RefreshInterval = time.Hour
)

// Script does the same for a script that runs on a node. It defines the variable
// stage_template for mktemp, and the function sweep.
//
//go:embed staging.sh
var Script string

// namePattern captures the machine and the process. Its second form, which has
// neither, is that of earlier releases.
var namePattern = regexp.MustCompile(`^\.clusterctl-(?:([0-9a-f]{12})-([0-9]{1,9})-[0-9A-Za-z]{8}|[A-Z2-7]{12})$`)

// machine identifies the processes whose ids this process can look up.
var machine = sync.OnceValue(func() string {
	// What a system lacks stays empty.
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	digest := sha256.Sum256(fmt.Appendln(nil, host, strings.TrimSpace(string(boot)), namespace))
	return fmt.Sprintf("%x", digest[:6])
})

// inUse holds the names of this process that have not been released.
var inUse sync.Map

// NewName returns a name for a temporary file or directory. It is in use until [Release].
func NewName() string {
	name := fmt.Sprintf(".clusterctl-%s-%d-%s", machine(), os.Getpid(), rand.Text()[:8])
	inUse.Store(name, true)
	return name
}

// Release lets a later copy remove whatever still has the name.
func Release(name string) { inUse.Delete(name) }

// IsAbandoned reports whether the name is a temporary one whose copy has ended.
// The function lastChange is only called for a name from another machine.
func IsAbandoned(name string, lastChange func() time.Time) bool {
	parts := namePattern.FindStringSubmatch(name)
	if parts == nil {
		return false
	}
	if parts[1] != machine() {
		return time.Since(lastChange()) > maxIdle
	}
	pid, _ := strconv.Atoi(parts[2]) // the pattern allows only a short number
	if pid == os.Getpid() {
		_, used := inUse.Load(name)
		return !used
	}
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
