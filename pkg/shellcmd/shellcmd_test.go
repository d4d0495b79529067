package shellcmd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/shellcmd"
)

func script(text string) []string { return []string{"sh", "-c", text, "sh"} }

func TestPowerEffect(t *testing.T) {
	t.Parallel()
	scripts := map[shellcmd.Power][]string{
		shellcmd.Restart: {
			"reboot", "/sbin/reboot -f", `\reboot`, `"re"boot`, "sudo reboot", "sudo -n -u root -- /usr/sbin/reboot",
			"sudo -iu root reboot", "sudo A=1 reboot", "env -i A=1 reboot", "env -S 'reboot -f'", "A=1 reboot",
			"nohup reboot >/dev/null 2>&1 &", "nice -n 5 reboot", "nice -5 reboot", "timeout -k 1 5 reboot", "exec reboot",
			"command reboot", "command -p reboot", "setsid -f reboot", "busybox reboot", "time reboot", "! reboot",
			"sh -c reboot", "bash -lc 'sleep 1; reboot'", "bash -eo pipefail -c reboot", `sh -c '"$@"' sh reboot`,
			"eval 'sudo reboot'", "su -c reboot", "su - root -c 'reboot'", "runuser -u root -- reboot",
			"flock /run/lock -c reboot", "chroot /host reboot", "echo | xargs reboot", "trap reboot EXIT",
			"dnf -y upgrade && reboot", "needs-restarting -r || reboot", "(sleep 2; reboot) &", "{ sync; reboot; }",
			"if [ -f /run/reboot-required ]; then reboot; fi", "case $x in a) reboot;; esac", "for i in 1; do reboot; done",
			"until false; do reboot; done", "x=$(reboot)", "echo `reboot`", "$(command -v reboot)", "$(which reboot)",
			"c='shutdown -r'; $c now", "$SUDO reboot", "f() { reboot; }; f", `run() { "$@"; }; run reboot`,
			`a=(reboot); "${a[@]}"`, `a=(sudo systemctl); a+=(-i reboot); "${a[@]}"`, `a=(x reboot); ${a[1]}`, "a=($(reboot))",
			`a=(reboot); a[1]=-f; "${a[@]}"`, `a[7]=reboot; a[2]=sudo; "${a[@]}"`, `a=([1]=reboot [0]=sudo); "${a[@]}"`,
			`a=(sudo); a[${#a[@]}]=reboot; "${a[@]}"`, `a=(reboot); a[$i]=-f; "${a[@]}"`, `a=(echo reboot); a=sudo; "${a[@]}"`,
			`a=reboot; a+=(-f); "${a[@]}"`, `c=shutdown; c+=" -r now"; $c`, "for c in sync reboot; do $c; done",
			`run() { "$@"; }; for i in {1..60}; do ` + strings.Repeat("run true; ", 20) + "done; run reboot",
			"reboot() { sync; command reboot; }; reboot", "reboot\nif then (", "true\nreboot # now",
			"echo reboot | sh", "echo reboot | sudo -s", "echo reboot | at now + 1 minute", "bash <<EOF\nreboot\nEOF",
			"bash <<< reboot", `printf '%s\n' reboot | sh`, "screen -dm reboot", "tmux new -d 'sleep 1; reboot'",
			"shutdown -r now", "shutdown -rf +5 'see -c'", "shutdown now --reboot", "halt --reboot", "poweroff; reboot",
			"systemctl reboot", "systemctl -i --force reboot", "systemctl --message x reboot", "systemctl kexec",
			"systemctl isolate reboot.target", "systemctl isolate reboot", "systemctl start reboot.target",
			"systemctl start systemd-reboot.service", "systemd-run --on-active 5 systemctl reboot",
			"systemd-run --on-active=5 -u later reboot", "init 6", "telinit 6",
			"kexec -e", "kexec --exec", "kexec -l /boot/k && kexec -e", "kexec /boot/k --append 'a -l'", "kexec -f /boot/k",
			"echo b > /proc/sysrq-trigger", "echo -n c >/proc/sysrq-trigger", "printf b >>/proc/sysrq-trigger",
			"echo b | sudo tee /proc/sysrq-trigger", "for k in s u b; do echo $k >/proc/sysrq-trigger; done",
			"echo _sub >/proc/sysrq-trigger", "ipmitool power cycle", "ipmitool -I open chassis power reset",
			"ipmitool raw 0x00 0x02 0x03", "racadm serveraction powercycle", "dnf system-upgrade reboot",
			"busctl call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager Reboot b false",
		},
		shellcmd.Stop: {
			"poweroff", "halt -p", "reboot -p", "shutdown", "shutdown -h now", "shutdown -P +1", "init 0", "telinit 1",
			"systemctl poweroff", "systemctl halt", "systemctl soft-reboot", "systemctl rescue", "systemctl suspend",
			"systemctl isolate rescue.target", "systemctl start poweroff.target", "echo o >/proc/sysrq-trigger",
			"ipmitool power off", "sudo ipmitool chassis power soft", "ipmi-chassis --chassis-control=POWER-DOWN",
		},
		shellcmd.NoEffect: {
			"", "uptime", "grep reboot /var/log/messages", "last reboot", "echo reboot", "echo 'a; reboot'", "# reboot",
			"man shutdown", "which reboot", "command -v reboot", "type reboot", "ls -l /sbin/reboot", "sudo -l reboot",
			"sudo -u reboot id", "sudo grep reboot f", "timeout 5 last reboot", "env A=reboot true", "sh -n -c reboot",
			"sh -c 'echo $0' reboot", "sh reboot", "cat <<EOF\nreboot\nEOF", "echo reboot | grep r", "f() { reboot; }",
			"shutdown -c", "shutdown -k now", "shutdown --help", "shutdown --show", "reboot --help", "reboot -w",
			"systemctl status reboot.target", "systemctl restart slurmd", "systemctl start reboot", "systemctl --dry-run reboot",
			"systemctl reboot --when=cancel", "systemctl mask ctrl-alt-del.target", "systemctl isolate multi-user.target",
			"scontrol reboot exe1", "init q", "telinit u", "git init 6", "kexec -l /boot/k", "kexec -p /boot/k", "kexec -u",
			`a=(last reboot); "${a[@]}"`, `a=(reboot); a=uptime; $a`, "a=(x); " + strings.Repeat(`a+=("${a[@]}"); `, 100),
			`a=(reboot); a[1]=--help; "${a[@]}"`, `a=(reboot); a[0]=uptime; "${a[@]}"`, "a=x; " + strings.Repeat("a+=$a; ", 100),
			"for c in reboot halt; do which $c; done", strings.Repeat("for i in 1 2 3; do ", 30) + "true" + strings.Repeat("; done", 30),
			"kexec --help", "echo s >/proc/sysrq-trigger", "echo w | tee /proc/sysrq-trigger", "ls /proc/sysrq-trigger",
			"ipmitool power status", "ipmitool mc reset cold", "ipmitool -H other power off", "ipmitool chassis bootdev pxe",
			"ipmitool raw 0 1", "dnf install reboot", "ssh other reboot", "f() { f; f; }; f", `x='eval $x; eval $x'; eval $x`,
		},
	}
	for want, texts := range scripts {
		for _, text := range texts {
			assert.Equal(t, want, shellcmd.PowerEffect(script(text), nil), text)
		}
	}
}

func TestPowerEffectOfPlainWords(t *testing.T) {
	t.Parallel()
	assert.Equal(t, shellcmd.Restart, shellcmd.PowerEffect([]string{"sudo", "/sbin/reboot"}, nil))
	assert.Equal(t, shellcmd.NoEffect, shellcmd.PowerEffect([]string{"echo", ";", "reboot"}, nil))
	assert.Equal(t, shellcmd.NoEffect, shellcmd.PowerEffect(nil, nil))
}

func TestPowerEffectOfAScriptOnStdin(t *testing.T) {
	t.Parallel()
	payload := []byte("#!/bin/bash\ndnf -y upgrade\nreboot\n")
	for _, command := range []string{"bash", "sh -s one", "sudo bash -", "bash /dev/stdin"} {
		assert.Equal(t, shellcmd.Restart, shellcmd.PowerEffect(strings.Fields(command), payload), command)
	}
	for _, command := range []string{"tee /root/later.sh", "bash other.sh", "bash -n"} {
		assert.Equal(t, shellcmd.NoEffect, shellcmd.PowerEffect(strings.Fields(command), payload), command)
	}
}

func TestRareSyntaxDoesNotHideAReboot(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"echo ${x@k} ${x@K} ${x@P} ${x@E} ${x@Q} ${!x} ${!x*} ${!x[@]} ${x[1]} ${#x} ${#} ${#@} $0 $- $$ ${@:2} ${x:1:-9}",
		"echo ${x:=a} ${1:?no} ${1:=a} $((x=1)) $((x++)) $((1/0)) $[1] $((x[1]+2**-1))", "x=x; echo $((x))", "x='y+1' y=x; echo $((x))",
		"echo @(a|b) !(c) {1..99999999} {a,b}{a,b} ~root ~ $(<f) $'\\x' $\"a\"", "a=(1 2); a+=x; a[1]=b; x=<(true); declare -A m=([a]=b)",
		"exec {fd}>f 3<>g 4>&-", "cat <<EOF\nEOF", "for ((;;)); do :; done", "for x; do :; done", "[[ a =~ b ]]; ((1)); let x=1",
		"echo ${x//[/} ${x%%[} ${x^^} ${ true; }", "coproc cat", "select x in a; do :; done", "function f { :; }", "trap", "env", "sudo", "sh -c",
	} {
		assert.Equal(t, shellcmd.Restart, shellcmd.PowerEffect(script(text+"\nreboot"), nil), text)
	}
}

func TestManyCallsDoNotHideAReboot(t *testing.T) {
	t.Parallel()
	text := "log() { eval true; }; last() { reboot; }\n" + strings.Repeat("log x\n", 3000)
	assert.Equal(t, shellcmd.Restart, shellcmd.PowerEffect(script(text+"last"), nil))
	assert.Equal(t, shellcmd.Restart, shellcmd.PowerEffect(script(text+"sh -c reboot"), nil))
}

func TestStdinWriter(t *testing.T) {
	t.Parallel()
	scripts := map[string][]string{
		"tee": {
			"tee /etc/motd", "sudo tee -a /etc/motd >/dev/null", "/usr/bin/tee f", "tee $f", "mkdir -p d && tee d/f",
			"sudo sh -c 'tee f'", "cat | tee f", "base64 -d | sudo tee f", "tee f </dev/stdin", "tee >f",
		},
		"cat": {
			"cat >f", "cat - >f", "cat >>f", ">f cat", "cat /dev/stdin >f", "cat head - >f", "cat 1>f", "cat &>f", "cat >|f",
			"cat >f.new && mv f.new f", "{ echo a; cat; } >f", "(cat) >f", "exec >f; cat", "sudo cat >f", "put() { cat >$1; }; put f",
			"echo a | cat >g; cat >f", "su -c 'cat >f'",
		},
		"dd":      {"dd of=f", "dd bs=1M of=/dev/sda", "dd if=/dev/stdin of=f", "dd >f", "gunzip | dd of=f"},
		"sponge":  {"sponge f"},
		"sort":    {"sort -o f", "sort -k 2 >f", "sort --output=f -"},
		"sed":     {"sed s/a/b/ >f", "sed -e s/a/b/ >f"},
		"grep":    {"grep -v '^#' >f"},
		"awk":     {"awk '{print $1}' >f", "awk 'BEGIN{x=1} {print}' >f"},
		"tr":      {"tr a b >f"},
		"head":    {"head -n 5 >f"},
		"gzip":    {"gzip -d >f"},
		"base64":  {"base64 -d >f"},
		"uniq":    {"uniq - f"},
		"cp":      {"cp /dev/stdin f"},
		"install": {"install -m 600 /dev/stdin f"},
		"crontab": {"crontab -", "crontab -u root -", "crontab"},
		"echo":    {`echo "$(cat)" >f`, `while read -r line; do echo "$line"; done >f`},
		"": {
			"cat", "tee", "tee /dev/null", "tee /dev/stderr", "cat >/dev/null", "cat >&2", "cat 2>f", "tee --help", "echo tee f",
			"echo a | tee f", "dmesg | sort | tee f", "echo a | sudo sh -c 'cat >f'", "echo a | { cat >f; }",
			"cat >f <<EOF\na\nEOF", "tee f <<'EOF'\nEOF", "tee f <<<a", "tee f <g", "cat >f </dev/null", "exec <g; cat >f",
			"cat g >f", "cat $g >f", "cat *.log >f", "cat <(date) >f", "dd if=/dev/zero of=f", "dd of=f bs=1 count=0 seek=1G",
			"sort -o f g", "sed -i s/a/b/ f", "sed s/a/b/ g >f", "grep -e a g >f", "grep -r a >f", "head -n 5 g >f",
			"awk 'BEGIN { for (;i<3;i++) { print i } }' >f", "jq -n 1 >f", "gzip f", "cp g f", "date >f", ": >f", ">f",
			"crontab -l", "crontab -l >f", "crontab g", "(crontab -l; echo a) | crontab -", "find . | xargs cat >f",
			`while read -r line; do echo "$line"; done <g >f`, "ls | while read -r x; do echo $x >>f; done",
		},
	}
	for want, texts := range scripts {
		for _, text := range texts {
			assert.Equal(t, want, shellcmd.StdinWriter(script(text)), text)
		}
	}
}

func TestOnlyObserves(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"uname -r", "tail -f /var/log/dnf.log", "sudo journalctl -f 2>/dev/null | grep -i error | sed s/a/b/", "ping exe1",
		"while sleep 1; do echo $(date); done", "watch -n 1 uptime", "nvidia-smi -l 1", "nvidia-smi dmon", "vmstat 1 >&2",
	} {
		assert.True(t, shellcmd.OnlyObserves(script(text)), text)
	}
	for _, text := range []string{
		"dnf -y upgrade", "sudo env A=1 /usr/bin/apt-get -y upgrade | tail", "./upgrade.sh", "sh upgrade.sh", "bash", ". ./upgrade.sh",
		"cat upgrade.sh | sh", "su <upgrade.sh", `eval "$(cat upgrade.sh)"`, "$tool", "rsync -av a b", "tar xvf a", "echo $(mkfs /dev/sdb)",
		"ls | xargs rm -v", "find /scratch -print -delete", "echo one; cat a >b", "echo one; sed -i s/a/b/ f", "nvidia-smi -pl 300",
		"true\nif then (",
	} {
		assert.False(t, shellcmd.OnlyObserves(script(text)), text)
	}
}

func FuzzAnalysisEnds(f *testing.F) {
	f.Add("f() { sudo sh -c \"$1\" <<EOF | tee ${x:-y} $((1/0))\n$(cat)\nEOF\n}; f reboot")
	f.Fuzz(func(_ *testing.T, text string) {
		shellcmd.PowerEffect(script(text), []byte(text))
		shellcmd.StdinWriter(script(text))
	})
}
