package transport

import "errors"

// Marks that say, for [errors.Is], why the sources of a copy were refused.
var (
	// ErrNotRecursive means that a source is a directory, and Recursive is not set.
	ErrNotRecursive = errors.New("a source is a directory")
	// ErrSameName means that two files of a download would get the same local name.
	ErrSameName = errors.New("two sources have the same name")
)

// Marks that say, for [errors.Is], why an upload could not replace a file. The old
// file is untouched, and InPlace may be able to write it.
var (
	ErrDirectoryNotWritable = errors.New("nothing can be written beside the old file")
	ErrAttributesNotKept    = errors.New("the old file's attributes cannot be kept")
	ErrOwnerNotKept         = errors.New("the old file's owner cannot be kept")
	ErrNotRenamed           = errors.New("the new file cannot take the old file's name")
)
