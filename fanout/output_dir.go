package fanout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// createNodeFile creates or empties the file DIR/NODE/NAME.
func createNodeFile(dir, node, name string) (*os.File, error) {
	if !filepath.IsLocal(node) {
		return nil, fmt.Errorf("%q cannot name a directory", node)
	}
	if err := os.MkdirAll(filepath.Join(dir, node), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, node, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// writeStatus writes a node's ending to DIR/NODE/status.
func writeStatus(dir string, r Result[Execution]) error {
	neverStarted := r.Took == 0
	if neverStarted {
		emptyOutputFiles(dir, r.Node)
	}
	file, err := createNodeFile(dir, r.Node, "status")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, EndingOf(r.Err))
	return errors.Join(err, file.Close())
}

// emptyOutputFiles keeps the output of an earlier run from passing for that of this run.
func emptyOutputFiles(dir, node string) {
	for _, stream := range []progress.Stream{progress.Stdout, progress.Stderr} {
		if file, err := createNodeFile(dir, node, string(stream)); err == nil {
			_ = file.Close()
		}
	}
}
