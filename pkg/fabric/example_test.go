package fabric_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"path/filepath"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

func ExampleIdentify() {
	short, _ := net.ParseMAC("02:00:5e:aa:bb:cc")
	id := fabric.Identify(nodeset.MustParse("cn3"), map[string][]fabric.Address{"cn3": {{Hardware: short}}})[0].Value[0]
	fmt.Println(id.GUID, id.Guessed)
	// Output: 0x02005e0300aabbcc true
}

func ExampleClient_State() {
	simulated, err := clustertest.Start(clustertest.Options{Nodes: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer simulated.Close()
	simulated.Link("exe0002").Pull()

	ctx := context.Background()
	dir := simulated.ConfigDir()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()
	client, err := site.Fabric()
	if err != nil {
		log.Fatal(err)
	}

	links, _ := client.State(ctx, nodeset.MustParse("exe[0001-0002]"))
	up := links[0].Value[0]
	fmt.Println(up.State, up.Width, up.Speed, "on", up.Peer.Description)
	fmt.Println("not active:", links.Failed())
	// Output:
	// Active 4X HDR on leaf01
	// not active: exe0002
}
