package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// peerSSHOptions make ssh and scp use the lab, and the key exchange that clusterctl uses.
func peerSSHOptions() []string {
	return []string{"-F" + inLab("ssh_config"), equalKeyExchange()}
}

// A farCopy copies a file or a directory to or from the lab's first host. That host is
// this machine, so the paths are the same on both sides.
type farCopy struct {
	source   string
	download bool
	// old, if not empty, is copied to the destination before each run.
	old string
}

// compareWith measures clusterctl and a peer that takes its paths as scp does. It returns
// clusterctl's speed as a share of the peer's. The result of every run is checked.
func (c farCopy) compareWith(b *bench, title string, peer ...string) float64 {
	dir := b.path("dest") + "/"
	dest := dir + filepath.Base(c.source)
	ran := false
	prepare := func() {
		if ran {
			mustRun("diff", "-r", c.source, dest)
		}
		ran = true
		check(os.RemoveAll(dir))
		check(os.Mkdir(dir, 0o755))
		if c.old != "" {
			mustRun("cp", "-R", c.old, dest)
		}
		mustRun("chown", "-R", "4242:4242", dir)
		mustRun("sync", "-f", dir) // or the next flush would pay for the last run's writes
	}

	ours := contender{name: "clusterctl", before: prepare}
	ours.argv = []string{b.binary, "copy", "-n", "exe0001", "-R", c.source, dir}
	theirs := contender{name: peer[0], argv: peer, before: prepare}
	if c.download {
		ours.argv = append(ours.argv, "--download")
		theirs.argv = append(theirs.argv, "exe0001:"+c.source, dir)
	} else {
		theirs.argv = append(theirs.argv, c.source, "exe0001:"+dir)
	}
	costs := b.compare(title+", with a round trip of 40 ms", 3, ours, theirs)
	mustRun("diff", "-r", c.source, dest)
	return costs[1].wall / costs[0].wall
}

func mustRun(program string, args ...string) {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		log.Fatalf("%s %v: %v\n%.2000s", program, args, err, output)
	}
}

func copyLargeFarAway(b *bench) {
	delayLinks(1, 40*time.Millisecond)
	large := b.write("large", func(w io.Writer) { must(io.CopyN(w, rand.NewChaCha8([32]byte{}), 64<<20)) })
	scp := append([]string{"scp"}, peerSSHOptions()...)

	up := farCopy{source: large}
	atLeast("of the speed of scp", up.compareWith(b, "upload 64 MB", scp...), 0.85)
	down := farCopy{source: large, download: true}
	atLeast("of the speed of scp", down.compareWith(b, "download 64 MB", scp...), 0.85)
}

func copySmallFarAway(b *bench) {
	delayLinks(1, 40*time.Millisecond)
	random := rand.NewChaCha8([32]byte{})
	for i := range 300 {
		for _, dir := range []string{"small", "old"} {
			path := b.write(fmt.Sprintf("%s/file%d", dir, i), func(w io.Writer) { must(io.CopyN(w, random, 2048)) })
			// rsync would skip a file whose size and time are those of the old one.
			check(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		}
	}
	options := peerSSHOptions()
	rsync := []string{"rsync", "-a", "-e", "ssh " + options[0] + " " + options[1]}

	added := farCopy{source: b.path("small")}
	atLeast("of the speed of rsync", added.compareWith(b, "upload 300 new files of 2 KB", rsync...), 0.5)
	replaced := farCopy{source: b.path("small"), old: b.path("old")}
	atLeast("of the speed of rsync", replaced.compareWith(b, "replace 300 files of 2 KB", rsync...), 0.5)
	fetched := farCopy{source: b.path("small"), download: true}
	atLeast("of the speed of rsync", fetched.compareWith(b, "download 300 files of 2 KB", rsync...), 0.5)
}
