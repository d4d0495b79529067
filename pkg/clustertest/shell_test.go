package clustertest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// portableScripts run in an empty directory, and print the same with bash and
// GNU's programs, which the lab test checks.
var portableScripts = []struct{ script, stdout string }{
	{`a=1; (a=2); f() { local a=3; echo $a $1 $#; return 4; }; f x y; echo $? $a`, "3 x 2\n4 1\n"},
	{`a=1 sh -c 'echo $a $0 $1' zero one; echo "[$a]"; export b=2; env | grep ^b=`, "1 zero one\n[]\nb=2\n"},
	{`for i in 1 2 3; do for j in a b; do [ $i = 2 ] && continue 2; [ $i = 3 ] && break 2; echo $i$j; done; done`, "1a\n1b\n"},
	{`i=0; until [ $i -ge 2 ]; do i=$((i+1)); done; for ((j=0; j<2; j++)); do echo $i$j; done`, "20\n21\n"},
	{`if false; then echo a; elif ! false; then echo b; else echo c; fi; case a.c in *.h|"*") echo h;; a.?) echo c;; esac`, "b\nc\n"},
	{`(set -e; false || true; false && true; if false; then :; fi; echo on; false; echo off); echo $?`, "on\n1\n"},
	{`set -o pipefail; false | true; echo $?; set +o pipefail; false | true; echo $?; a=$(exit 3); echo $?`, "1\n0\n3\n"},
	{`set -- a 'b c' d; shift; for x; do echo "$x"; done; set --; echo $# "${u:-none}"`, "b c\nd\n0 none\n"},
	{`(trap 'echo bye' EXIT; echo hi; exit 2); echo $?; (exec echo a; echo b)`, "hi\nbye\n2\na\n"},
	{`exec 4>f; echo a >&4; echo b >&4; exec 4>&-; echo c >>f; cat <f; { echo d >&2; } 2>&1; echo "$(<f)" | wc -l`, "a\nb\nc\nd\n3\n"},
	{"a=1; cat <<E\n$a\nE\ncat <<'E'\n$a \\$\nE\ncat <<-E\n\tx\n\tE\ncat <<<$a", "1\n$a \\$\nx\n1\n"},
	{`printf 'a b c\nd\n' | { read -r x y; echo "$y"; cat; }; echo p:q | { IFS=: read a b; echo $b; }`, "b c\nd\nq\n"},
	{`printf 'if true\nthen echo in; fi\nexit 3\n' | sh; echo $?`, "in\n3\n"},
	{`echo 'echo "$1"; v=set' >s; . ./s; echo $v; chmod +x s; ./s arg`, "\nset\narg\n"},
	{`sleep 100 & kill $!; wait $!; echo $?; (exit 5) & wait $!; echo $?; timeout 0.01 sleep 100; echo $?`, "143\n5\n124\n"},
	{`[[ ab == a* && ! -e no ]] && [ 1 -lt 2 -a -d . ] && test ! -s no && [ -n = -n ] && echo {1..3}`, "1 2 3\n"},
	{`printf '%-3s|%03d|%x|%.1f|%c|%b|%%\n' a 7 255 1.26 xy '\0101\t'; printf '%s,' a b; echo -n c; echo -e 'd\ne'`,
		"a  |007|ff|1.3|x|A\t|%\na,b,cd\ne\n"},
	{`yes | head -2; seq 9 | tail -n 2; seq 3 | tail -n +3; seq 1 2 5 | head -c 3; head -c 2K /dev/zero | wc -c`,
		"y\ny\n8\n9\n3\n1\n32048\n"},
	{`printf '10\n9\n9\nb\n' >f; sort f | uniq -c; sort -nru f; uniq -d f; wc -w <f`, "      1 10\n      2 9\n      1 b\n10\n9\nb\n9\n4\n"},
	{`printf 'a+b\nAab\nc\n' >f; grep -n a+ f; grep -Eic '^a+b' f; grep -v -e + -e c f; grep -o 'b\|c' f; grep -q z f; echo $?`,
		"1:a+b\n1\nAab\nb\nb\nc\n1\n"},
	{`echo a:b:c:d | cut -d: -f1,3-; echo abc | cut -c2; echo 'a  b' | tr -s ' ' | tr '[:lower:]' A-Z | tr -d '\n'`, "a:c:d\nb\nA B"},
	{`printf 'a\0b c\0d\0' | xargs -0 -n 2 printf '%s|%s\n'; xargs -r echo no </dev/null; echo a | xargs false; echo $?`,
		"a|b c\nd|\n123\n"},
	{`mkdir -p d/e; touch d/.h d/e/f; cp -r d c; mv c/e/f c/g; ln -s e d/l; ls c d/l; ls -A d; rm -r c; echo *; readlink d/l`,
		"c:\ne\ng\n\nd/l:\nf\n.h\ne\nl\nd\ne\n"},
	{`echo a | tee f >/dev/null; echo b >g; chmod 4750 f; chmod o+r,g-x f; ` +
		`cp --attributes-only --preserve=mode,ownership -- f g; ls -l g | cut -c1-10; cat g`,
		"-rwsr--r--\nb\n"},
	{`umask 077; mkdir d; cp -p "$(mktemp d/XXXX)" f; ls -ld d f | cut -c1-10; rm d; echo $?; rm -f no; echo $?`,
		"drwx------\n-rw-------\n1\n0\n"},
	{`touch 'a\b'; printf 'a\\b\0' | xargs -0 sha256sum --`,
		`\e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  a\\b` + "\n"},
}

func TestPortableScripts(t *testing.T) {
	node := login(t, start(t, clustertest.Options{Nodes: 1}), "demo", "exe0001")
	for _, test := range portableScripts {
		got := node.script(t, `cd "$(mktemp -d)"; `+test.script)
		assert.Equal(t, test.stdout, got.stdout, "%s\n%s", test.script, got.stderr)
	}
}

func TestWhatANodeSaysOfItself(t *testing.T) {
	node := login(t, start(t, clustertest.Options{}), "demo", "exe0042")
	for script, want := range map[string]string{
		"uname; uname -nr; hostname -f":                          `^Linux\nexe0042 5.14.0-362\S+\nexe0042.demo.test\n$`,
		"rpm -q kernel nothing; echo $?":                         `^kernel-5.14.0-362\S+\npackage nothing is not installed\n1\n$`,
		"id; id -g root; getent passwd demo; getent group 0":     `^uid=1000\(demo\) .*\n0\ndemo:x:1000:.*\nroot:x:0:\n$`,
		"nproc; grep -c ^processor /proc/cpuinfo":                `^64\n64\n$`,
		"free -g; df -h /tmp; uptime":                            `Mem: +256 (?s:.*)/dev/sda1 (?s:.*) up 12 days`,
		"date +%F_%s":                                            `^\d{4}-\d\d-\d\d_\d+\n$`,
		"cd /sys/class/dmi/id; cat sys_vendor; sudo cat *serial": `^Acme\nAC\d+\n$`,
		"sudo systemctl stop slurmd; systemctl is-active slurmd sshd; echo $?; " +
			"sudo systemctl restart slurmd; systemctl status slurmd": `^inactive\nactive\n3\n(?s:.*)Active: active\n$`,
	} {
		assert.Regexp(t, want, node.script(t, script).stdout, script)
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	node := login(t, cluster, "demo", "exe0001")
	for script, want := range map[string]string{
		"ls --color":             "ls: the option --color is not simulated",
		"sort -rk2":              "sort: the option -k is not simulated",
		"head -n":                "the option -n needs a value",
		"hostname other":         `the operand "other" is not simulated`,
		"date +%V":               "%V is not simulated",
		"cat <(echo a)":          "process substitution is not simulated",
		"a=(1 2)":                "an array is not simulated",
		"if":                     "must be followed by",
		"set -u; echo $nothing":  "nothing: unbound variable",
		"echo a >/etc/motd":      "/etc/motd: Permission denied",
		"ls /root":               "/root: Permission denied",
		"chown demo /etc/passwd": "Operation not permitted",
		"cd /etc/motd":           "cd: /etc/motd: Not a directory",
		"/etc/motd":              "Permission denied",
		"reboot":                 "only root",
		"systemctl restart sshd": "only root",
		"kill 1":                 "No such process",
	} {
		got := node.script(t, script)
		assert.Contains(t, got.stderr, want, script)
		assert.NotZero(t, got.exit, script)
		assert.Empty(t, got.stdout, script)
	}
	assert.Empty(t, cluster.Changes())
}

func TestLargeInputPassesUnchanged(t *testing.T) {
	node := login(t, start(t, clustertest.Options{Nodes: 1}), "demo", "exe0001")
	input := strings.Repeat("\x00\xff\r\n\x1eabcdefg", 300_000)
	command := transport.Script("cat | cat >f; cat f")
	command.Stdin = strings.NewReader(input)
	assert.True(t, node.run(t, command) == result{stdout: input}) //nolint:testifylint // a diff of megabytes helps nobody
}
