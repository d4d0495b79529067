package lab

import (
	"os"
	"testing"
)

// TeamDir returns a temporary directory with the mode that team.dir needs. It needs no lab.
func TeamDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o770|os.ModeSetgid); err != nil {
		t.Fatal(err)
	}
	return dir
}
