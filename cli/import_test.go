package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImportGuessesNoEncoding(t *testing.T) {
	t.Parallel()
	op := newOperator(t)
	for kind, lines := range map[string][2]string{
		"csv":     {"node,site\nn1,München\n", "n2,K\xf6ln\n"},
		"genders": {"# sites\nn1 site=München\n", "n2 site=K\xf6ln\n"},
	} {
		mixed := op.write("mixed", lines[0]+lines[1])
		assert.Regexp(t, "mixed:3: .*UTF-8.*--encoding", op.refused("config", "import", kind, mixed))
		assert.Contains(t, op.refused("config", "import", kind, mixed, "--encoding", "UTF8"), "mixed:3:")
		assert.Contains(t, op.refused("config", "import", kind, mixed, "--encoding", "klingon"), "not known")
		assert.Contains(t, op.ok("config", "import", kind, mixed, "--encoding", "cp1252"), "Köln")
		assert.Contains(t, op.typing("\ufeff"+lines[0]).ok("config", "import", kind, "-", "--encoding", "cp1252"), "München")
	}
	const utf16 = "n\x001\x00\n\x00"
	assert.Regexp(t, "stdin:1: .*--encoding", op.typing(utf16).refused("config", "import", "genders", "-"))
	assert.Contains(t, op.typing(utf16).ok("config", "import", "genders", "-", "--encoding", "utf-16le"), "n1")
	assert.Contains(t, op.typing("\xff\xfe"+utf16).ok("config", "import", "genders", "-"), "n1")
}

func TestImportNamesTheSecretsThatItLeavesOut(t *testing.T) {
	t.Parallel()
	out := newOperator(t).typing("node,BMC Password\nn1,hunter2\n").run("config", "import", "csv", "-")
	assert.Zero(t, out.code)
	assert.Contains(t, out.stderr, `"BMC Password"`)
	assert.NotContains(t, out.stdout+out.stderr, "hunter2")
}
