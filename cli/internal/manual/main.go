// Manual writes the references that come from the command tree.
//
//	manual DIR VERSION DATE
//
// puts the man pages of a release into DIR. The tests of this package keep
// docs/commands.md and testdata/commands.txt up to date.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/command"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: manual DIR VERSION DATE")
	}
	dir := os.Args[1]
	version := os.Args[2]
	date := os.Args[3]
	for _, page := range pagesFrom(command.Reference()) {
		path := filepath.Join(dir, manName(page.Line)+".1")
		text := manPage(page, version, date)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// pagesFrom returns a page and all below it, in the order of the help.
func pagesFrom(page command.Page) []command.Page {
	pages := []command.Page{page}
	for _, child := range page.Commands {
		pages = append(pages, pagesFrom(child)...)
	}
	return pages
}

// description returns the paragraphs of a page, from its summary on.
func description(page command.Page) []string {
	first := page.Summary + "."
	if len(page.Aliases) > 0 {
		first += " Also called " + strings.Join(page.Aliases, ", ") + "."
	}
	return append([]string{first}, page.Paragraphs...)
}

// meaning returns the help of an argument or flag. It adds the default, unless the help names it.
func meaning(input command.Input) string {
	if input.Default == "" || strings.Contains(input.Help, "(default") {
		return input.Help
	}
	return fmt.Sprintf("%s (default: %s)", input.Help, input.Default)
}
