package shellcmd_test

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/shellcmd"
)

func ExamplePowerEffect() {
	upgrade := []string{"sh", "-c", "dnf -y upgrade && sudo /sbin/reboot"}
	search := []string{"grep", "reboot", "/var/log/messages"}
	fmt.Println(shellcmd.PowerEffect(upgrade, nil) == shellcmd.Restart)
	fmt.Println(shellcmd.PowerEffect(search, nil) == shellcmd.NoEffect)
	// Output:
	// true
	// true
}

func ExampleStdinWriter() {
	fmt.Printf("%q\n", shellcmd.StdinWriter([]string{"sudo", "tee", "/etc/motd"}))
	fmt.Printf("%q\n", shellcmd.StdinWriter([]string{"sh", "-c", "echo hello | tee /etc/motd"}))
	// Output:
	// "tee"
	// ""
}
