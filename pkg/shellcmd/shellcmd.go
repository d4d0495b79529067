// Package shellcmd tells from a command's text what it would visibly do, without running it.
//
// It follows shell syntax, and the programs that only start another, such as sudo,
// env, timeout and sh -c. Every branch of a script counts as taken. What a program
// or a script on the host does inside is not visible.
//
// The package also makes two kinds of commands: a [File] carries a whole script, and
// a [Template] takes values that stay text.
package shellcmd

// A Power says what a command does to the host that it runs on.
type Power int

// The effects, in rising order. Of several, the greatest counts.
const (
	NoEffect Power = iota
	Stop           // it ends the host's work and boots nothing, as poweroff does
	Restart        // it boots the host again
)

// maxScript is how much of stdin is searched, if a shell reads it as its script.
const maxScript = 1 << 20

// PowerEffect says whether the command takes its host down. Stdin matters if the
// command is a shell that reads its script there, and may be nil.
func PowerEffect(argv []string, stdin []byte) Power {
	return analyse(argv, scriptOn(stdin)).power
}

// scriptOn returns as much of stdin as is searched.
func scriptOn(stdin []byte) stream {
	return stream{text: string(stdin[:min(len(stdin), maxScript)])}
}

// StdinWriter names the program with which the command writes the stdin that it
// inherits to a file, as in "tee FILE" or "cat >FILE". It returns "" if there is
// none. Such a command empties the file when it is given no input.
func StdinWriter(argv []string) string {
	return analyse(argv, stream{inherited: true}).stdinWriter
}

// OnlyObserves reports whether all that the command runs is visible, and is known to
// change nothing, as "tail -f FILE | grep TEXT" is. Such a command can be ended at any point.
func OnlyObserves(argv []string) bool {
	return !analyse(argv, stream{}).mayChange
}

// findings is what the analysis of one command has seen so far.
type findings struct {
	power       Power
	remotePower Power
	stdinWriter string
	// mayChange says that some part is not visible, or is not known to change nothing.
	mayChange bool
	// expansions counts the functions and inner scripts that were followed.
	expansions int
	// followed holds the functions and scripts that were followed beyond maxExpansions.
	followed map[string]bool
	// rounds counts the words of for loops that were followed.
	rounds int
	// roundExpansions counts the functions and inner scripts that were followed in those rounds.
	roundExpansions int

	// outerScript is the first script of all, if it is that of a POSIX shell's -c.
	outerScript string
	// code holds the other texts with markers of a [Template] that are read as code.
	code []string
	// evaluates says that code is made of text that is not visible.
	evaluates bool
	// written holds the text with markers that goes into files, by their names.
	written map[string]string
	// mayBeOptions holds the arguments with markers that a program may take for options.
	mayBeOptions []string
	// paths holds the words with markers that look like paths.
	paths []string
}

// analyse walks through the command with that stdin.
func analyse(argv []string, stdin stream) *findings {
	found := &findings{followed: map[string]bool{}, written: map[string]string{}}
	if file, isFile := FileOf(argv); isFile {
		newShell(found, nil).file(file, stdin)
	} else {
		newShell(found, nil).call(argv, stdin)
	}
	return found
}
