// Package lab runs tests against real servers, which the scripts beside it start
// in private namespaces. Lab tests need root, and run only with CLUSTERCTL_LAB=1;
// then a missing program is a failure and not a reason to skip.
package lab

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// insideVariable names the test for which the present lab was started.
const insideVariable = "CLUSTERCTL_LAB_TEST"

// startDir and checkout are fixed at the start, since a test may change its directory.
var (
	startDir, _ = os.Getwd()
	checkout    = findCheckout()
)

// Require skips the test unless labs are on, and fails it if a program is missing.
func Require(t testing.TB, programs ...string) {
	t.Helper()
	if os.Getenv("CLUSTERCTL_LAB") != "1" {
		t.Skip("lab test: needs real programs; run as root with CLUSTERCTL_LAB=1")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("the lab needs %s; .ci/install-lab installs it", program)
		}
	}
}

// Enter runs the calling top-level test again inside the labs, which nest from
// left to right, and reports whether this is that run:
//
//	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
//		return
//	}
func Enter(t *testing.T, labs ...string) bool {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		return true
	}
	Require(t)
	var argv []string
	for _, lab := range labs {
		words := strings.Fields(lab)
		argv = append(append(argv, filepath.Join(checkout, "testdata", "lab", words[0])), words[1:]...)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	argv = append(argv, self, "-test.v", "-test.timeout=8m", "-test.run="+pattern(t))
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = startDir
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	output, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("in the lab: %v\n%s", err, output)
	case bytes.Contains(output, []byte("--- SKIP")), !bytes.Contains(output, []byte("--- PASS: "+t.Name())):
		t.Fatalf("the test did not run whole in the lab:\n%s", output)
	case testing.Verbose():
		t.Logf("in the lab:\n%s", output)
	}
	return false
}

// pattern selects this test, and the subtests that -run asked for.
func pattern(t *testing.T) string {
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	for _, arg := range os.Args {
		if run, ok := strings.CutPrefix(arg, "-test.run="); ok && strings.Contains(run, "/") {
			return pattern + run[strings.Index(run, "/"):]
		}
	}
	return pattern
}

// Path returns a path within the running lab's directory, $LAB.
func Path(elements ...string) string {
	return filepath.Join(append([]string{os.Getenv("LAB")}, elements...)...)
}

// Data returns the path of another project's file, such as "redfish/dell.json",
// under $CLUSTERCTL_TEST_DATA, or else under shared/data beside the checkout. It
// skips the test if the file is not there.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("CLUSTERCTL_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(checkout, "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("sample data: %s is not there; set CLUSTERCTL_TEST_DATA", name)
	}
	return path
}

// findCheckout returns the nearest directory above the working directory that has a
// go.mod. A test binary starts in its package's directory, so this finds the labs
// even if the binary was built with -trimpath or somewhere else.
func findCheckout() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}
