// Package lab runs tests against real servers, which the scripts beside it start
// in private namespaces. Lab tests need root, and run only with CLUSTERCTL_LAB=1;
// then a missing program is a failure and not a reason to skip.
package lab

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// insideVariable names the test for which the present lab was started.
const insideVariable = "CLUSTERCTL_LAB_TEST"

// suiteVariable names the only Debian suite on which to run, such as "sid". Inside
// a lab it names the present one.
const suiteVariable = "CLUSTERCTL_LAB_SUITE"

const (
	hostSuite  = "host" // this machine's own programs
	newerSuite = "trixie"
)

// word matches one argument of a lab. Single quotes keep spaces in it.
var word = regexp.MustCompile(`'[^']*'|\S+`)

// The directories are fixed at the start, since a test may change its directory.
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
//	if !lab.Enter(t, "ssh-lab 4", "slurm-lab --conf 'NodeName=cn6 CPUs=2'") {
//		return
//	}
//
// The labs use this machine's programs. So the test is skipped if
// CLUSTERCTL_LAB_SUITE names another suite.
func Enter(t *testing.T, labs ...string) bool {
	t.Helper()
	if chosen := os.Getenv(suiteVariable); chosen != "" && chosen != hostSuite && !inside(t) {
		t.Skip("lab test: does not depend on the version of Slurm or OpenSSH")
	}
	return enter(t, []string{hostSuite}, labs)
}

// EnterEachSuite is [Enter] for a test that depends on the version of Slurm or
// OpenSSH. The test runs on this machine's programs and again on those of Debian
// trixie, or else only on the suite that CLUSTERCTL_LAB_SUITE names.
func EnterEachSuite(t *testing.T, labs ...string) bool {
	t.Helper()
	if chosen := os.Getenv(suiteVariable); chosen != "" {
		return enter(t, []string{chosen}, labs)
	}
	return enter(t, []string{hostSuite, newerSuite}, labs)
}

// EnterNewerSuite is [Enter] for a test that needs a newer Slurm or OpenSSH than
// Debian 12 has. The test runs on trixie, or on the suite that CLUSTERCTL_LAB_SUITE names.
func EnterNewerSuite(t *testing.T, labs ...string) bool {
	t.Helper()
	suite := cmp.Or(os.Getenv(suiteVariable), newerSuite)
	if suite == hostSuite {
		t.Skip("lab test: needs a newer suite than this machine's")
	}
	return enter(t, []string{suite}, labs)
}

// OnNewerSuite reports, inside a lab, whether Slurm and OpenSSH are trixie's or newer.
func OnNewerSuite() bool {
	suite := os.Getenv(suiteVariable)
	return suite != "" && suite != hostSuite
}

// inside reports whether this process is the test's run within its lab.
func inside(t *testing.T) bool { return os.Getenv(insideVariable) == t.Name() }

// enter runs the test in the labs of each suite, unless this process is such a run.
func enter(t *testing.T, suites, labs []string) bool {
	t.Helper()
	if inside(t) {
		return true
	}
	Require(t)
	for _, suite := range suites {
		runInside(t, suite, labs)
	}
	return false
}

// runInside runs the test in the labs of one suite, and fails it if that run fails.
func runInside(t *testing.T, suite string, labs []string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	argv := append(labCommand(suite, labs), self, "-test.v", "-test.timeout=8m", "-test.run="+runPattern(t))
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = startDir
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name(), suiteVariable+"="+suite)
	output, err := cmd.CombinedOutput()

	passed := bytes.Contains(output, []byte("--- PASS: "+t.Name()))
	skippedPart := bytes.Contains(output, []byte("--- SKIP"))
	switch {
	case err != nil:
		t.Errorf("in the %s lab: %v\n%s", suite, err, output)
	case !passed || skippedPart:
		t.Errorf("the test did not run whole in the %s lab:\n%s", suite, output)
	case testing.Verbose():
		t.Logf("in the %s lab:\n%s", suite, output)
	}
}

// labCommand returns the scripts that start the labs, each with its arguments. A lab runs the
// rest of its command line, so the labs nest.
func labCommand(suite string, labs []string) []string {
	var argv []string
	if suite != hostSuite {
		argv = []string{script("debian-root"), suite}
	}
	for _, lab := range labs {
		words := word.FindAllString(lab, -1)
		argv = append(argv, script(words[0]))
		for _, argument := range words[1:] {
			argv = append(argv, strings.Trim(argument, "'"))
		}
	}
	return argv
}

func script(name string) string { return filepath.Join(checkout, "testdata", "lab", name) }

// ConfigureSlurm sets lines of slurm.conf in a running slurm-lab, and restarts
// the daemons. The script slurm-conf describes the lines.
func ConfigureSlurm(t testing.TB, lines ...string) {
	t.Helper()
	if output, err := exec.Command(script("slurm-conf"), lines...).CombinedOutput(); err != nil {
		t.Fatalf("slurm-conf: %v\n%s", err, output)
	}
}

// runPattern returns the -run pattern for this test, and for the subtests that the outer -run asked for.
func runPattern(t *testing.T) string {
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	for _, arg := range os.Args {
		outer, isRun := strings.CutPrefix(arg, "-test.run=")
		if _, subtests, hasSubtests := strings.Cut(outer, "/"); isRun && hasSubtests {
			return pattern + "/" + subtests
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
