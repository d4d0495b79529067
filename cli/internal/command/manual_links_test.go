package command

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	anyCode      = regexp.MustCompile("(?ms)^```.*?^```$")
	markdownLink = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)\s]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(anyCode.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	anchors := map[string][]string{}
	inREADME := map[string]bool{}
	for path, page := range pages {
		anchors[path] = anchorsOf(page)
	}
	for path, page := range pages {
		for _, match := range markdownLink.FindAllStringSubmatch(anyCode.ReplaceAllString(page, ""), -1) {
			link := match[0]
			file := match[1]
			anchor := match[2]
			target := path
			if strings.HasPrefix(file, "https://") {
				continue
			}
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, "%s: %s", path, link)
			if anchor != "" {
				assert.Contains(t, anchors[target], anchor, "%s: %s", path, link)
			}
			inREADME[target] = inREADME[target] || filepath.Base(path) == "README.md"
		}
	}
	for path := range pages {
		assert.True(t, inREADME[path] || filepath.Base(path) == "README.md", "the README does not list %s", path)
	}
}
