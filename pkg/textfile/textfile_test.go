package textfile_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

func ExampleClean() {
	fmt.Printf("%q\n", textfile.Clean("\ufeffexe1\r\nexe2\r\n"))
	// Output: "exe1\nexe2\n"
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	for name, saved := range map[string]string{
		"Unix":            "é\nb\n",
		"Windows":         "\ufeffé\r\nb\r\n",
		"old Mac":         "é\rb\r",
		"joined with cat": "\ufeffé\r\n\ufeffb\n",
		"PowerShell":      "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00",
		"big-endian":      "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		text, err := textfile.Read(strings.NewReader(saved), name)
		require.NoError(t, err)
		assert.Equal(t, "é\nb\n", text, name)
	}
}

func TestWhatCannotBeReadIsAUsageErrorWithItsName(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "huge")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, textfile.MaxSize+1))
	for path, cause := range map[string]string{huge: "larger than 256 MiB", dir: "is a directory", dir + "/none": "no such file"} {
		_, err := textfile.ReadFile(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	text, err := textfile.Read(io.MultiReader(strings.NewReader("exe1"), iotest.ErrReader(io.ErrUnexpectedEOF)), "stdin")
	assert.EqualError(t, err, "reading stdin: unexpected EOF")
	assert.Empty(t, text, "half a list must not be used")
}
