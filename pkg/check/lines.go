package check

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// This file has the ways in which the built-in checks read the lines of their scripts.

// The exit statuses with which a shell says that it could not start a program.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// after yields the rest of each line that starts with the prefix.
func (o Output) after(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, line := range o.Lines {
			rest, found := strings.CutPrefix(line, prefix)
			if found && !yield(strings.TrimSpace(rest)) {
				return
			}
		}
	}
}

// value returns the rest of the first line that starts with the prefix, or "".
func (o Output) value(prefix string) string {
	for rest := range o.after(prefix) {
		return rest
	}
	return ""
}

// files yields the name and the content of the files that match a pattern, from lines
// of the form "FILE:CONTENT". The pattern's last element must be a plain name or end in one.
func (o Output) files(pattern string) iter.Seq2[string, string] {
	end := pattern[strings.LastIndexAny(pattern, "*/")+1:]
	return func(yield func(name, content string) bool) {
		for _, line := range o.Lines {
			// The name may hold colons too, as a PCI address does.
			start, content, found := strings.Cut(line, end+":")
			if !found {
				continue
			}
			matches, _ := path.Match(pattern, start+end) // the patterns are constants
			if matches && !yield(start+end, strings.TrimSpace(content)) {
				return
			}
		}
	}
}

// leadingNumber reads the number that starts a text such as "263842 kB".
func leadingNumber(text string) (n int64, ok bool) {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil || n < 0 {
		return 0, false
	}
	return n, true
}

// counted returns a number with its noun, such as "1 GPU" or "8 GPUs".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

// wholeGiB rounds a size, since the memory of equal nodes differs by some MiB.
func wholeGiB(kib int64) string {
	return strconv.FormatInt((kib+1<<19)>>20, 10) + " GiB"
}

// tally returns a text such as "1 x Tesla T4, 4 x NVIDIA L40S".
func tally(counts map[string]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, strconv.Itoa(counts[kind])+" x "+kind)
	}
	return strings.Join(parts, ", ")
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
