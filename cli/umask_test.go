package cli_test

import "syscall"

// With the umask 002 of many accounts, t.TempDir would make directories that the
// group can write, and a configuration in one of those is refused.
func init() { syscall.Umask(0o022) }
