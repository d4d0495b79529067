package clustertest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func Example() {
	cluster, err := clustertest.Start(clustertest.Options{Nodes: 4})
	check(err)
	defer cluster.Close()
	cluster.Install("sensors", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stdout, call.Host, "is at 41 C")
		return 0
	})

	// Any SSH client will do. clusterctl needs only cluster.ConfigDir().
	pem, err := os.ReadFile(filepath.Join(cluster.ConfigDir(), "id_ed25519"))
	check(err)
	key, err := ssh.ParsePrivateKey(pem)
	check(err)
	client, err := ssh.Dial("tcp", cluster.Host("exe0003").Addr(), &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	check(err)
	session, err := client.NewSession()
	check(err)
	output, err := session.Output("sensors | tee /var/log/sensors")
	check(err)

	fmt.Print(string(output))
	fmt.Println(cluster.Changes())
	// Output:
	// exe0003 is at 41 C
	// [exe0003 write /var/log/sensors]
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
