package check_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// demoChecker returns a client for a simulated cluster.
func demoChecker() (checker *check.Client, closeAll func()) {
	demo, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir := demo.ConfigDir()
	options := cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true}
	site, err := cluster.Open(context.Background(), options)
	if err != nil {
		log.Fatal(err)
	}
	checker, err = site.Checker(cluster.Access{User: "root"})
	if err != nil {
		log.Fatal(err)
	}
	return checker, func() {
		_ = site.Close()
		_ = demo.Close()
	}
}

// A check of one's own runs in the same session as the built-in ones.
func ExampleCheck() {
	checker, closeAll := demoChecker()
	defer closeAll()

	kernel := check.Check{
		Name:   "patched",
		Script: "uname -r",
		Judge: func(o check.Output) []check.Finding {
			if o.LastLine() != "5.14.0-427.42.1.el9_4.x86_64" {
				return []check.Finding{{Severity: check.Failed, Evidence: o.LastLine(), Remedy: check.Reboot}}
			}
			return []check.Finding{{Severity: check.OK}}
		},
	}
	request := check.Request{Extra: []check.Check{kernel}, Only: []string{"memory", "patched"}}
	results, err := checker.Run(context.Background(), nodeset.MustParse("exe[0041-0042]"), request)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.Node, r.Value.Verdict(), r.Value.With(check.Failed), r.Value.Remedy())
	}
	// Output:
	// exe0041 ok [] nothing
	// exe0042 failed [patched: 5.14.0-362.24.1.el9_3.x86_64] reboot
}

func ExampleClient_Run() {
	checker, closeAll := demoChecker()
	defer closeAll()

	results, err := checker.Run(context.Background(), nodeset.MustParse("exe[0062-0063]"), check.Request{})
	if err != nil {
		log.Fatal(err) // a node could not be asked
	}
	for _, r := range results {
		fmt.Println(r.Node, r.Value.Verdict(), r.Value.Remedy())
	}
	fmt.Println(results[1].Value.Of("kernel").Findings[0])
	// Output:
	// exe0062 ok nothing
	// exe0063 failed reboot
	// kernel: Xid 79 (fallen off the bus) on GPU 0000:ca:00
}

func ExampleClient_Facts() {
	checker, closeAll := demoChecker()
	defer closeAll()

	results, err := checker.Facts(context.Background(), nodeset.MustParse("exe[0040-0043]"), check.FactRequest{Pattern: "kernel"})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range check.Compare(results) {
		if c.Differs() {
			fmt.Println(c.Name, "differs on", c.Outliers())
		}
	}
	// Output: kernel differs on exe0042
}
