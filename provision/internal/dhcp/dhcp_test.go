package dhcp

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

var samples = map[Format]string{ISC: "/isc/dhcpd.conf", Kea: "/kea/kea-dhcp4.conf", Dnsmasq: "/dnsmasq/dnsmasq.conf"}

func sampleFiles(t testing.TB) Files {
	files := Files{}
	require.NoError(t, fs.WalkDir(os.DirFS("testdata"), ".", func(name string, entry fs.DirEntry, err error) error {
		name = "/" + name
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile("testdata" + name)
		files[name] = File{Text: string(text)}
		files[path.Dir(name)] = File{IsDir: true, Entries: append(files[path.Dir(name)].Entries, name)}
		return err
	}))
	return files
}

// load goes through gather, and counts its calls.
func load(server Files, root string) (_ *Config, calls int, _ error) {
	files, err := gather(root, func(paths []string) (Files, error) {
		calls++
		found := Files{}
		for _, name := range paths {
			file, ok := server[name]
			if !ok {
				file.Problem = "No such file or directory"
			}
			found[name] = file
			for _, entry := range file.Entries {
				found[entry] = server[entry]
			}
		}
		return found, nil
	})
	if err != nil {
		return nil, calls, err
	}
	config, err := parse(files, root)
	return config, calls, err
}

func parseText(text string) (*Config, error) {
	config, _, err := load(Files{"/c": {Text: text}}, "/c")
	return config, err
}

func summaries(c *Config) (lines []string) {
	for _, h := range c.Hosts {
		line := fmt.Sprintf("%s %s:%d %v %v %v boot=%v next=%v",
			h.Name, path.Base(h.File), h.Line, h.Addresses, h.AddressNames, h.MACs, h.BootFiles, h.NextServers)
		if h.ClientID != nil {
			line += " id=" + h.ClientID.String()
		}
		if h.HostName != "" {
			line += " name=" + h.HostName
		}
		if h.Ignored {
			line += " ignored"
		}
		lines = append(lines, line)
	}
	return lines
}

const mellanoxID = "ff:00:00:00:00:00:02:00:00:02:c9:00:02:00:5e:03:00:aa:bb:cc"

func TestSamples(t *testing.T) {
	for format, want := range map[Format]struct {
		calls int
		hosts []string
	}{
		ISC: {3, []string{
			"cn1 dhcpd.conf:7 [192.0.2.1] [] [02:00:00:00:0a:01] boot=[a#b}.efi] next=[192.0.2.250]",
			"cn2 r1.conf:2 [192.0.2.2] [] [02:00:00:00:0a:02] boot=[rack.efi] next=[192.0.2.250]",
			"cn3-ib0 dhcpd.conf:18 [] [] [] boot=[global.efi] next=[192.0.2.250] id=" + mellanoxID,
			"cn4-ib0 dhcpd.conf:19 [] [] [80:00:02:08:fe:80:00:00:00:00:00:00:02:00:5e:03:00:aa:bb:cd] boot=[global.efi] next=[192.0.2.250]",
			"cn5 dhcpd.conf:20 [198.51.100.5 198.51.100.6] [] [02:00:00:00:0a:05] boot=[x64.efi arm.efi bios.kpxe] next=[198.51.100.250] name=five",
			`cn6 dhcpd.conf:27 [] [] [] boot=[concat("http://boot/", host-decl-name) global.efi] next=[192.0.2.250] id=00:73:69:78:21 ignored`,
			"cn7 dhcpd.conf:32 [] [] [02:00:00:00:0a:07] boot=[option.efi other.efi seven.efi global.efi] next=[192.0.2.250]",
		}},
		Kea: {2, []string{
			"cn1 kea-dhcp4.conf:15 [192.0.2.1] [] [02:00:00:00:0a:01] boot=[a/b}.efi] next=[192.0.2.250]",
			"cn2 r1.json:2 [192.0.2.2] [] [02:00:00:00:0a:02] boot=[http://boot/#menu global.efi] next=[192.0.2.250]",
			"cn3-ib0 kea-dhcp4.conf:17 [] [] [] boot=[rescue.efi] next=[192.0.2.250] id=" + mellanoxID,
			" kea-dhcp4.conf:18 [] [] [] boot=[option.efi http://boot/#menu global.efi] next=[192.0.2.250] id=73:69:78 ignored",
			"cn5 kea-dhcp4.conf:12 [198.51.100.5] [] [02:00:00:00:0a:05] boot=[http://boot/#menu subnet.efi] next=[198.51.100.250]",
		}},
		Dnsmasq: {2, []string{
			"cn1 dnsmasq.conf:8 [192.0.2.1] [] [02:00:00:00:0a:01] boot=[http://boot/menu a#b,c.efi] next=[192.0.2.250]",
			"cn2 r1.conf:1 [192.0.2.2 2001:db8::2] [] [02:00:00:00:0a:02 02:00:00:00:0b:02] boot=[rescue.efi] next=[]",
			"cn3-ib0 ib:2 [198.51.100.3] [] [] boot=[http://boot/menu a#b,c.efi] next=[192.0.2.250] id=" + mellanoxID,
			" dnsmasq.conf:11 [] [] [02:00:00:00:0a:06] boot=[http://boot/menu a#b,c.efi] next=[192.0.2.250] ignored",
		}},
	} {
		t.Run(string(format), func(t *testing.T) {
			config, calls, err := load(sampleFiles(t), samples[format])
			require.NoError(t, err)
			assert.Equal(t, format, config.Format)
			assert.Equal(t, want.hosts, summaries(config))
			assert.Equal(t, want.calls, calls, "one call for each level of includes")
		})
	}
}

func TestOtherProjectsExamples(t *testing.T) {
	for name, want := range map[string]struct {
		format Format
		hosts  int
		parts  []string
	}{
		"isc-example.dhcpd.conf":       {ISC, 2, []string{"[00:00:c0:5d:bd:95] boot=[vmunix.passacaglia]", "[] [fantasia.example.com]"}},
		"kea4-reservations.json":       {Kea, 6, []string{"[192.0.2.201] [] [1a:1b:1c:1d:1e:1f]", "special-snowflake", "boot=[/dev/null] next=[192.0.2.1]"}},
		"warewulf-static.dnsmasq.conf": {Dnsmasq, 3, []string{"[192.168.3.22 2001:db8::112] [] [9a:77:29:73:14:f1]", "node2", "/warewulf/snponly.efi"}},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(lab.Data(t, "samples/"+name))
			require.NoError(t, err)
			config, err := parseText(string(text))
			require.NoError(t, err)
			assert.Equal(t, want.format, config.Format)
			assert.Len(t, config.Hosts, want.hosts)
			for _, part := range want.parts {
				assert.Contains(t, strings.Join(summaries(config), "\n"), part)
			}
		})
	}
}

func TestFormatIsToldByContent(t *testing.T) {
	for text, want := range map[string]Format{
		"":                            ISC,
		"group\n{\n}":                 ISC,
		"authoritative;":              ISC,
		"filename = \"x\";":           ISC,
		"filename = concat(\n\"x\");": ISC,
		"# {\nno-resolv\nport = 0":    Dnsmasq,
		`dhcp-option=43,"a;b(c)"`:     Dnsmasq,
		"no-resolv\n":                 Dnsmasq,
		"# port=0\n  {":               Kea,
		"/* a; */ {":                  Kea,
		`<?include "x"?>`:             Kea,
	} {
		assert.Equal(t, want, detectFormat(text), "%q", text)
	}
}

// broken are configurations that their servers refuse too.
var broken = map[string]string{
	"host a {\n hardware ethernet 2:0:0:0:0:1\n fixed-address 192.0.2.1; }": "/c:2: hardware takes",
	"host a {\n fixed-address 192.0.2.1\n filename \"x\"; }":                "/c:2: fixed-address takes",
	"host a {\n filename \"x\"\n fixed-address 192.0.2.1; }":                `/c:2: the statement "filename" does not end`,
	"host a {\n option host-name \"a\"\n fixed-address 192.0.2.1; }":        `/c:2: the statement "option host-name" does not end`,
	"authoritative\nhost a { }":                                             `/c:1: the statement "authoritative" does not end`,
	"host a { fixed-address 192.0.2.1 }":                                    "does not end with a semicolon",
	"host a { hardware ethernet 2:0:0:0:0:zz; }":                            "/c:1: hardware takes",
	"\ngroup {\n host a { }\n":                                              "/c:2: the block that begins here is never closed",
	"host a { } }":                                                          "this } belongs to no declaration",
	`host a { group "g" { } group "g"; }`:                                   `no group named "g"`,
	"host a {\n\u00a0fixed-address 192.0.2.1; }":                            "/c:2: U+00A0",
	"host a { filename \u201cx\u201d; }":                                    "/c:1: U+201C",
	"host { }":                                                              "needs one name",
	"host a { filename \"x; }":                                              "no closing quote",
	"subnet 192.0.2.0 { }":                                                  "subnet ADDRESS netmask MASK",
	`include "/no/such/file";`:                                              "/c:1: cannot read /no/such/file: No such file",
	"```json\n{\"Dhcp4\": {}}":                                              "(read in the isc format)",
	`{"Dhcp6": {}}`:                                                         `no "Dhcp4" object`,
	"{\"Dhcp4\": {\n\"a\": 1\n\"b\": 2}}":                                   `/c:3: expected a comma or }, but found "b"`,
	`{"Dhcp4": {`:                                                           "but the file ends",
	`{"Dhcp4": {}} /* x`:                                                    "comment that begins here",
	`{"Dhcp4": {"reservations": [{"hw-address": "zz"}]}}`:                   `"zz" is no valid hw-address`,
	`{"Dhcp4": <?include "/no/such/file"?>}`:                                "cannot read /no/such/file",
	"port=0\ndhcp-host=02:00:zz":                                            `/c:2: "02:00:zz" is no address`,
	"conf-file=/no/such/file":                                               "cannot read /no/such/file",
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range broken {
		_, err := parseText(text)
		assert.ErrorContains(t, err, want, text)
	}
}

// unusual are configurations that dhcpd accepts, with what the first host gets.
var unusual = map[string]string{
	`host a { filename = config-option host-name; }`:                                                             "boot=[config-option host-name]",
	`switch (option user-class) { case "a": case "b": filename "x"; break; default : filename "y"; } host a { }`: "boot=[y x]",
	`group { deny booting; host a { } }`:                                                                         "next=[] ignored\n",
	`group { deny booting; host a { allow booting; } }`:                                                          "next=[]\n",
	`key k { algorithm hmac-md5; secret c2VjcmV0/w==; }; host secret { fixed-address 192.0.2.1; }`:               "secret c:1 [192.0.2.1]",
}

func TestUnusualStatements(t *testing.T) {
	for text, want := range unusual {
		config, err := parseText(hideSecrets(text))
		require.NoError(t, err, text)
		assert.Contains(t, summaries(config)[0]+"\n", want, text)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		`key k { secret "a\"b=="; } key l{SECRET a/b==;}`:                       `key k { secret "[hidden]"; } key l{SECRET "[hidden]";}`,
		"key k {\n secret\n  \"ab\";\n}\n#secret ab;\n":                         "key k {\n secret\n  \"[hidden]\";\n}\n#secret \"[hidden]\";\n",
		`option ipxe.password "ab"; option iscsi-password 61:62;`:               `option ipxe.password "[hidden]"; option iscsi-password "[hidden]";`,
		`filename "http://boot:a@b@192.0.2.1:80/x";`:                            `filename "http://boot:[hidden]@192.0.2.1:80/x";`,
		`option ipxe.password code 191 = string; filename "http://h:80/a@b";`:   "",
		`ldap-password "ab";`:                                                   `ldap-password "[hidden]";`,
		`{"user": "kea", "password" : "ab", "basic-auth-password": "cd"}`:       `{"user": "kea", "password" : "[hidden]", "basic-auth-password": "[hidden]"}`,
		"# no secret\nauthoritative;\nhost secret { option host-name secret; }": "",
		"dhcp-host=secret,192.0.2.1\n":                                          "",
	} {
		assert.Equal(t, cmp.Or(want, text), hideSecrets(text))
	}
}

func FuzzHideSecrets(f *testing.F) {
	f.Add("key k { secret\n\"ab\"; }\n\"password\": \"secret a;\"")
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, strings.Count(text, "\n"), strings.Count(hideSecrets(text), "\n"), "lines keep their numbers")
	})
}

func TestAMistypedAddressThatDnsmasqTakesForANameIsNoted(t *testing.T) {
	for field, notes := range map[string]int{"192.0.2.300": 1, "192.000.002.001": 1, "02-00-00-00-0A-01": 1, "cn1": 0, "1-2.example": 0} {
		config, err := parseText("dhcp-host=02:00:00:00:0a:01," + field)
		require.NoError(t, err)
		assert.Equal(t, field, config.Hosts[0].Name)
		assert.Len(t, config.Notes, notes, field)
	}
}

func TestHostsKeptElsewhereAreNoted(t *testing.T) {
	for _, text := range []string{`ldap-server "x";`, "read-ethers", `{"Dhcp4": {"hosts-database": {"type": "mysql"}}}`} {
		config, err := parseText(text)
		require.NoError(t, err)
		assert.Len(t, config.Notes, 1, text)
	}
}

func TestLimits(t *testing.T) {
	for _, include := range []string{`include "%s";`, `<?include "%s"?>`, "conf-file=%s\n"} {
		_, _, err := load(Files{"/a": {Text: fmt.Sprintf(include, "b")}, "/b": {Text: fmt.Sprintf(include, "/x/../a")}}, "/a")
		assert.ErrorContains(t, err, "/b:1: the includes go in a circle: /a includes /b includes /a")
	}

	chain := Files{}
	bomb := Files{"/10": {}}
	for i := range 100 {
		chain[fmt.Sprint("/", i)] = File{Text: fmt.Sprintf(`include "%d";`, i+1)}
	}
	for i := range 10 {
		bomb[fmt.Sprint("/", i)] = File{Text: strings.Repeat(fmt.Sprintf(`include "%d";`, i+1), 50)}
	}
	_, calls, err := load(chain, "/0")
	assert.ErrorContains(t, err, "nested more than 16 deep")
	assert.Equal(t, maxIncludeDepth+1, calls)
	_, _, err = load(bomb, "/0")
	assert.ErrorContains(t, err, "files are included")

	for _, text := range []string{strings.Repeat("group {", 1000), `{"a":` + strings.Repeat("[", 1000)} {
		_, err = parseText(text)
		assert.ErrorContains(t, err, "nested more than 64 deep")
	}
}

func FuzzParse(f *testing.F) {
	files := sampleFiles(f)
	for _, root := range samples {
		f.Add(files[root].Text, `host b { group "g"; }`)
	}
	for text := range broken {
		f.Add(text, "")
	}
	f.Add(`group "g" { filename "x"; } include "i"; class "c" { next-server a; }`, `host b { group "g"; }`)
	f.Fuzz(func(t *testing.T, text, included string) {
		server := Files{"/c": {Text: text}, "/i": {Text: included}}
		config, _, err := load(server, "/c")
		if err != nil {
			return
		}
		for _, h := range config.Hosts {
			require.Positive(t, h.Line)
			require.LessOrEqual(t, h.Line, strings.Count(server[h.File].Text, "\n")+1)
			for _, address := range h.Addresses {
				require.True(t, address.IsValid())
			}
		}
		// A comment changes nothing but the lines.
		server["/c"] = File{Text: "# host x { \" ;\n" + text}
		again, _, err := load(server, "/c")
		require.NoError(t, err)
		require.Len(t, again.Hosts, len(config.Hosts))
	})
}

func BenchmarkParse20000Hosts(b *testing.B) {
	for format, parts := range map[Format][3]string{
		ISC: {
			"subnet 10.0.0.0 netmask 255.0.0.0 { filename \"a.efi\"; }\ngroup {\n",
			"  host cn%[1]d {\n    hardware ethernet 02:00:00:00:%02[2]x:%02[3]x;\n    fixed-address 10.0.%[2]d.%[3]d;\n    option host-name \"cn%[1]d\";\n  }\n", "}",
		},
		Kea: {
			`{"Dhcp4": {"subnet4": [{"subnet": "10.0.0.0/8", "boot-file-name": "a.efi", "reservations": [`,
			"  {\"hostname\": \"cn%[1]d\", \"hw-address\": \"02:00:00:00:%02[2]x:%02[3]x\", \"ip-address\": \"10.0.%[2]d.%[3]d\"},\n", "]}]}}",
		},
		Dnsmasq: {"dhcp-boot=a.efi\n", "dhcp-host=cn%[1]d,02:00:00:00:%02[2]x:%02[3]x,10.0.%[2]d.%[3]d,set:compute\n", ""},
	} {
		const hosts = 20_000
		text := []byte(parts[0])
		for i := range hosts {
			text = fmt.Appendf(text, parts[1], i, i>>8, i&0xff)
		}
		b.Run(string(format), func(b *testing.B) {
			for text := string(text) + parts[2]; b.Loop(); {
				config, err := parseText(hideSecrets(text))
				require.NoError(b, err)
				require.Len(b, config.Hosts, hosts)
			}
		})
	}
}
