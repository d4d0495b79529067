// Package stalled lets an interrupt end the wait for a file. Opening or reading a named
// pipe, or a file on a server that hangs, cannot itself be stopped.
package stalled

import "context"

// Read returns read(path), or leaves that call behind when ctx ends.
func Read(ctx context.Context, path string, read func(path string) (string, error)) (string, error) {
	var content string
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read(path)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
