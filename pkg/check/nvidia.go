package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An nvidiaRun is what came of running nvidia-smi.
type nvidiaRun struct {
	nvidiaLog
	exit int
	// messages are the lines outside the log. Errors come on stdout too, and with any exit status.
	messages []string
}

// readNvidiaRun finds the run among the lines of gpuScript. It is nil if there is no nvidia-smi.
func readNvidiaRun(o Output) *nvidiaRun {
	start := slices.Index(o.Lines, "nvidia-smi:")
	if start < 0 {
		return nil
	}
	lines := o.Lines[start+1:]
	run := &nvidiaRun{}
	const exitPrefix = "nvidia-smi exit:"
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, exitPrefix) }); end >= 0 {
		exit, _ := leadingNumber(strings.TrimPrefix(lines[end], exitPrefix))
		run.exit = int(exit)
		lines = lines[:end]
	}
	run.nvidiaLog = parseNvidiaLog(lines)
	for _, line := range lines {
		isLog := strings.ContainsAny(line[:1], "< \t=") || strings.Contains(line, " : ") || strings.HasPrefix(line, "GPU 0")
		if !isLog || strings.Contains(line, "Unable to determine the device handle") {
			run.messages = append(run.messages, strings.TrimSpace(line))
		}
	}
	return run
}

// The exit statuses of nvidia-smi that say more than "it failed".
const (
	smiBadArgument  = 2
	smiUnsupported  = 3
	smiNoPermission = 4
	smiNoDevice     = 6
	smiPowerCables  = 8
	smiNoDriver     = 9
	smiNoLibrary    = 12
	smiNoFunction   = 13
	smiBadInfoROM   = 14
)

const unreadableSMI = "the output of nvidia-smi is cut short or cannot be read"

// message returns the first message that has one of the phrases, or "".
func (r *nvidiaRun) message(phrases ...string) string {
	for _, line := range r.messages {
		if containsAny(line, phrases...) {
			return line
		}
	}
	return ""
}

// complaint words what nvidia-smi said of its failure.
func (r *nvidiaRun) complaint() string {
	if len(r.messages) == 0 {
		return fmt.Sprintf("nvidia-smi exited %d", r.exit)
	}
	sentence, _, _ := strings.Cut(r.messages[0], " Make sure ")
	return "nvidia-smi: " + sentence
}

// seesNoGPU reports whether the run failed as it does on a machine without a GPU.
func (r *nvidiaRun) seesNoGPU() bool {
	if r.count() > 0 || r.message("mismatch", "device handle") != "" {
		return false
	}
	return r.complete || slices.Contains([]int{smiNoDevice, smiNoDriver, smiNoLibrary}, r.exit) ||
		r.message("No devices were found", "couldn't communicate") != ""
}

// judgeRun judges the run as a whole. It returns nothing if the run went well.
func (r *nvidiaRun) judgeRun() []Finding {
	var findings []Finding
	for _, line := range r.messages {
		switch {
		case containsAny(line, "device handle", "GPU is lost", "version mismatch"):
			findings = append(findings, failure(Reboot, "nvidia-smi: %s", line))
		case strings.Contains(line, "infoROM is corrupted"):
			findings = append(findings, warning(Inspect, "nvidia-smi: %s", line))
		}
	}
	hasFailed := slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Failed })
	switch {
	case hasFailed || r.exit == 0 && r.complete && r.count() > 0:
		return findings
	case r.exit == smiBadInfoROM && r.complete && len(findings) > 0:
		return findings
	case r.exit == smiNoPermission || r.message("Insufficient Permissions") != "":
		return append(findings, needsRoot("%s", r.complaint()))
	case r.exit == smiPowerCables || r.exit == smiNoLibrary || r.exit == smiNoFunction || r.exit == smiBadInfoROM:
		return append(findings, failure(Inspect, "%s", r.complaint()))
	case r.exit == 0 && r.complete:
		return append(findings, failure(Reboot, "nvidia-smi lists no GPU"))
	case r.exit == 0 && r.message("Failed to initialize", "has failed", "No devices were found") == "":
		return append(findings, unknown(unreadableSMI))
	case r.exit == smiBadArgument || r.exit == smiUnsupported || r.exit == exitNotExecutable || r.exit == exitNotFound:
		return append(findings, unknown("%s", r.complaint()))
	}
	return append(findings, failure(Reboot, "%s", r.complaint()))
}

// nvidiaFlags are the values that mean a fault when they read Yes or True.
var nvidiaFlags = []struct {
	block   string
	endings []string
	remedy  Remedy
	text    string
}{
	{"/remapped_rows", []string{"failure", "failure_occurred"}, Inspect, "a row of its memory could not be remapped"},
	{"/remapped_rows", []string{"pending"}, Reboot, "a remapping of memory rows is pending"},
	{"/retired_pages", []string{"pending_retirement", "blacklist"}, Reboot, "a retirement of memory pages is pending"},
	{"/", []string{"sram_threshold_exceeded"}, Inspect, "its SRAM has had too many errors"},
	{"/", []string{"unrepairable_memory"}, Inspect, "it has memory that cannot be repaired"},
	{"/", []string{"channel_repair_pending"}, Reboot, "the repair of a memory channel is pending"},
	{"/", []string{"tpc_repair_pending"}, Reboot, "the repair of a TPC is pending"},
	{"/gpu_reset_status", []string{"reset_required", "reset_recommended"}, Reboot, "it needs a reset"},
	{"/fabric", []string{"route_unhealthy"}, Inspect, "its route in the NVLink fabric is unhealthy"},
}

// judge returns what is wrong with the GPU. The evidence does not name the GPU.
func (g nvidiaGPU) judge() []Finding {
	if lost := g.judgeAnswers(); lost != nil {
		return lost
	}
	findings := slices.Concat(g.judgeECC(), g.judgeSlowdown(), g.judgeFabric())
	for _, flag := range nvidiaFlags {
		for _, ending := range flag.endings {
			switch value := g.find(flag.block, ending); {
			case value == "Yes" || value == "True":
				findings = append(findings, failure(flag.remedy, "%s", flag.text))
			case value != "No" && value != "False" && isStated(value):
				findings = append(findings, unknown("it is not known whether %s: the value is %s", flag.text, value))
			}
		}
	}
	if action := g.find("/", "gpu_recovery_action"); isStated(action) && action != "None" {
		findings = append(findings, failure(Reboot, "its recovery action is %s", action))
	}
	for _, v := range g.values {
		if isError(v.text) && containsAny(v.path, "/remapped_rows", "/retired_pages", "recovery_action", "/fabric/stat", "_reasons/") {
			block, _, _ := strings.Cut(v.path[1:], "/")
			findings = append(findings, unknown("%s reads %s", block, v.text))
		}
	}
	return findings
}

// manyErrors is how many unreadable values show that a GPU no longer answers.
const manyErrors = 10

// judgeAnswers returns a finding if the GPU does not answer, and its other values mean nothing.
func (g nvidiaGPU) judgeAnswers() []Finding {
	errors := 0
	for _, v := range g.values {
		if v.text == "GPU is lost" || v.text == "GPU requires reset" {
			return []Finding{failure(Reboot, "%s", v.text)}
		}
		if v.text == "Unknown Error" {
			errors++
		}
	}
	if errors >= manyErrors {
		return []Finding{failure(Reboot, "it does not answer; its values read Unknown Error")}
	}
	return nil
}

// isError reports whether nvidia-smi has printed an error in place of a value.
func isError(text string) bool {
	return text == "Unknown Error" || text == "ERR!" || text == "Insufficient Permissions"
}

// isStated reports whether a text is a value, and not one of the ways to give none.
func isStated(text string) bool {
	return text != "" && text != "N/A" && text != "Not Supported" && !isError(text) && !strings.Contains(text, "deprecated")
}

// judgeECC looks at the errors since the driver was loaded. The aggregate count lasts
// for life, and says nothing of the GPU's state now.
func (g nvidiaGPU) judgeECC() []Finding {
	var inGPU, inMIG int64
	var unread string
	isRead := false
	for _, v := range g.values {
		isCount := strings.Contains(v.path, "uncorrectable") || strings.HasSuffix(v.path, "double_bit/total")
		if !isCount || !strings.Contains(v.path, "/volatile") {
			continue
		}
		n, ok := leadingNumber(v.text)
		isRead = isRead || ok
		switch {
		case !ok && v.text != "N/A":
			unread = v.text
		case strings.HasPrefix(v.path, "/mig_devices"):
			inMIG += n
		default:
			inGPU += n
		}
	}
	mode := cmp.Or(g.find("/ecc_mode", "current_ecc"), g.find("/ecc_mode", "current"))
	switch {
	case inGPU != 0 || inMIG != 0:
		return []Finding{failure(Reboot, "%s", counted(max(inGPU, inMIG), "uncorrected ECC error"))}
	case unread != "":
		return []Finding{unknown("its count of ECC errors reads %s", unread)}
	case !isRead && mode != "N/A" && mode != "Disabled":
		return []Finding{unknown("nvidia-smi gives no count of ECC errors")}
	}
	return nil
}

// judgeSlowdown leaves out the slowdowns by software, which a busy GPU has by design.
func (g nvidiaGPU) judgeSlowdown() []Finding {
	isActive := func(reason string) bool { return g.find("/clocks_", reason) == "Active" }
	switch {
	case isActive("hw_power_brake_slowdown"):
		return []Finding{failure(Inspect, "hardware slowdown by the power brake")}
	case isActive("hw_thermal_slowdown"):
		return []Finding{failure(Inspect, "hardware slowdown by heat")}
	case isActive("hw_slowdown"):
		return []Finding{failure(Inspect, "hardware slowdown")}
	}
	return nil
}

// judgeFabric looks at the GPU's registration with the NVLink fabric, without which CUDA does not start.
func (g nvidiaGPU) judgeFabric() []Finding {
	state := g.find("/fabric/", "/state")
	status := g.find("/fabric/", "/status")
	health := g.find("/fabric/", "/summary")
	switch {
	case !isStated(state):
		return nil
	case state != "Completed":
		return []Finding{failure(Reboot, "its NVLink fabric state is %s; the fabric manager may not be running", state)}
	case isStated(status) && !strings.HasSuffix(strings.ToLower(status), "success"):
		return []Finding{failure(Reboot, "its NVLink fabric status is %s", status)}
	case health == "Unhealthy":
		return []Finding{failure(Inspect, "its NVLink fabric is unhealthy")}
	case health == "Limited Capacity" || g.find("/fabric/", "/bandwidth") == "Degraded":
		return []Finding{warning(Inspect, "its NVLink bandwidth is degraded")}
	}
	return nil
}

// judgeNVLinks reads the output of "nvidia-smi nvlink -s". On a board with NVSwitches every
// link must be up. Elsewhere a link may just lack its bridge.
func judgeNVLinks(o Output, hasSwitches bool) []Finding {
	type links struct {
		gpu              string
		model            string
		active, inactive int
	}
	var gpus []links
	for line := range o.after("nvlink:") {
		switch {
		case strings.HasPrefix(line, "GPU "):
			gpu, model, _ := strings.Cut(line, ": ")
			model, _, _ = strings.Cut(model, " (UUID")
			gpus = append(gpus, links{gpu: gpu, model: model})
		case len(gpus) == 0:
		case strings.Contains(strings.ToLower(line), "inactive"):
			gpus[len(gpus)-1].inactive++
		case strings.HasPrefix(line, "Link "):
			gpus[len(gpus)-1].active++
		}
	}
	most := map[string]int{}
	for _, g := range gpus {
		most[g.model] = max(most[g.model], g.active)
	}
	var findings []Finding
	for _, g := range gpus {
		isFewer := g.active < most[g.model]
		switch {
		case hasSwitches && g.inactive > 0 && g.active == 0:
			findings = append(findings, failure(Reboot, "%s: no NVLink is active", g.gpu))
		case hasSwitches && g.inactive > 0 && isFewer:
			findings = append(findings, failure(Reboot, "%s: %d of %d NVLinks are active", g.gpu, g.active, most[g.model]))
		case g.active > 0 && isFewer:
			findings = append(findings, warning(Inspect, "%s: %d of %d NVLinks are active", g.gpu, g.active, most[g.model]))
		}
	}
	return findings
}
