// Package stalled ends the wait for work on files that no longer moves.
//
// [Do] lets an interrupt end such a wait. Opening or reading a named pipe, or a file on a
// server that hangs, cannot itself be stopped, nor can the YAML parser. A [Watch] ends a
// transfer that stands still, however long the transfer has taken.
package stalled

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Read returns read(path). If ctx ends first, Read returns at once and leaves the call
// running.
func Read(ctx context.Context, path string, read func(path string) (string, error)) (string, error) {
	return Do(ctx, func() (string, error) { return read(path) })
}

// Do returns the result of work. If ctx ends first, Do returns at once and leaves work
// running. So work must make nothing that needs closing, and must write to nothing that
// the caller goes on to use.
func Do[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var result T
	done := make(chan error, 1)
	panicked := make(chan string, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				panicked <- fmt.Sprintf("%v\n%s", value, debug.Stack())
			}
		}()
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case trace := <-panicked:
		panic(trace) // in this goroutine the caller can recover from it
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
