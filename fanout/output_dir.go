package fanout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

func createNodeFile(dir, node, name string) (*os.File, error) {
	if !filepath.IsLocal(node) {
		return nil, fmt.Errorf("%q cannot name a directory", node)
	}
	if err := os.MkdirAll(filepath.Join(dir, node), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, node, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

func writeStatus(dir string, r Result[Execution]) error {
	if r.Took == 0 { // it never started: an earlier run's output must not pass for this one's
		for _, stream := range []progress.Stream{progress.Stdout, progress.Stderr} {
			if file, err := createNodeFile(dir, r.Node, string(stream)); err == nil {
				_ = file.Close()
			}
		}
	}
	file, err := createNodeFile(dir, r.Node, "status")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, EndingOf(r.Err))
	return errors.Join(err, file.Close())
}
