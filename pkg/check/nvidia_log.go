package check

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// An nvidiaLog is what "nvidia-smi -q" has printed. NVIDIA renames and moves its values
// from one driver to the next, so they are kept in a list and searched by the ends of their names.
type nvidiaLog struct {
	driver string
	// attached is the number of GPUs that the driver states.
	attached int
	gpus     []nvidiaGPU
	// complete says that the log was read to its end.
	complete bool
}

// An nvidiaGPU is the part of the log about one GPU.
type nvidiaGPU struct {
	address    string
	values     []nvidiaValue
	migDevices int
}

// An nvidiaValue has a path such as /ecc_errors/volatile/dram_uncorrectable.
type nvidiaValue struct{ path, text string }

// count returns how many GPUs the driver has.
func (l nvidiaLog) count() int { return max(l.attached, len(l.gpus)) }

// find returns the first value that lies within the block and whose path has the ending, or "".
func (g nvidiaGPU) find(block, ending string) string {
	for _, v := range g.values {
		if strings.HasPrefix(v.path, block) && strings.HasSuffix(v.path, ending) {
			return v.text
		}
	}
	return ""
}

// parseNvidiaLog reads the XML form, or the indented form that a wrapper which drops -x gives.
func parseNvidiaLog(lines []string) nvidiaLog {
	if start := slices.IndexFunc(lines, isXMLRoot); start >= 0 {
		return parseNvidiaXML(lines[start:])
	}
	if start := slices.IndexFunc(lines, isTextHeading); start >= 0 {
		return parseNvidiaText(lines[start+1:])
	}
	return nvidiaLog{}
}

func isXMLRoot(line string) bool     { return strings.Contains(line, "<nvidia_smi_log") }
func isTextHeading(line string) bool { return strings.Contains(line, "=NVSMI LOG=") }

// maxDepth is far more than the nesting of a real log. It bounds the length of a path.
const maxDepth = 12

func parseNvidiaXML(lines []string) nvidiaLog {
	var log nvidiaLog
	var open []string // the elements, from the root inwards
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(strings.Join(lines, "\n"), "?")))
	decoder.Strict = false
	for len(open) <= maxDepth {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		switch token := token.(type) {
		case xml.StartElement:
			open = append(open, token.Name.Local)
			log.openElement(open[1:], token.Attr)
		case xml.CharData:
			if len(open) > 1 {
				log.add(open[1:], string(token))
			}
		case xml.EndElement:
			open = open[:len(open)-1]
			if len(open) == 0 {
				log.complete = true
				return log
			}
		}
	}
	return log
}

// openElement counts the GPUs and their MIG devices. The path starts below the root.
func (l *nvidiaLog) openElement(path []string, attributes []xml.Attr) {
	switch {
	case slices.Equal(path, []string{"gpu"}):
		gpu := nvidiaGPU{}
		if len(attributes) > 0 {
			gpu.address = pciAddress(attributes[0].Value)
		}
		l.gpus = append(l.gpus, gpu)
	case slices.Equal(path, []string{"gpu", "mig_devices", "mig_device"}) && len(l.gpus) > 0:
		l.gpus[len(l.gpus)-1].migDevices++
	}
}

// add records a value. The path starts below the root.
func (l *nvidiaLog) add(path []string, text string) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
	case path[0] == "driver_version":
		l.driver, _, _ = strings.Cut(text, " ") // a note may follow
	case path[0] == "attached_gpus":
		l.attached, _ = strconv.Atoi(text) // the GPUs are counted too
	case path[0] == "gpu" && len(l.gpus) > 0 && !slices.Contains(path, "processes"):
		gpu := &l.gpus[len(l.gpus)-1]
		gpu.values = append(gpu.values, nvidiaValue{path: "/" + strings.Join(path[1:], "/"), text: text})
	}
}

// parseNvidiaText gives each value the path that its headings spell, which is near enough
// to its path in the XML.
func parseNvidiaText(lines []string) nvidiaLog {
	var log nvidiaLog
	var open []string
	var indents []int // of each open heading
	for _, line := range lines {
		name, text, _ := strings.Cut(line, " : ")
		indent := len(name) - len(strings.TrimLeft(name, " "))
		name = strings.ToLower(strings.Join(strings.Fields(name), "_"))
		for len(open) > 0 && (indents[len(open)-1] >= indent || len(open) >= maxDepth) {
			open = open[:len(open)-1]
			indents = indents[:len(open)]
		}
		if address, isGPU := strings.CutPrefix(name, "gpu_0"); isGPU && indent == 0 {
			name = "gpu"
			log.gpus = append(log.gpus, nvidiaGPU{address: pciAddress("0" + address)})
		}
		open = append(open, name)
		indents = append(indents, indent)
		if name == "mig_device" {
			log.openElement(open, nil)
		}
		log.add(open, text)
	}
	log.complete = len(log.gpus) > 0 && len(log.gpus) >= log.attached
	return log
}

var pciAddressForm = lazy.Regexp(`(?:([[:xdigit:]]{4}):)?([[:xdigit:]]{2}:[[:xdigit:]]{2})(?:\.[0-7])?$`)

// pciAddress writes a device's address as Xids do, such as 0000:9b:00. It returns
// any other text as it is.
func pciAddress(text string) string {
	match := pciAddressForm().FindStringSubmatch(text)
	switch {
	case match == nil:
		return text
	case match[1] == "":
		return "0000:" + strings.ToLower(match[2])
	}
	return strings.ToLower(match[1] + ":" + match[2])
}
