package command

// agentGlobals are the flags of every command, as an agent has them.
var agentGlobals = agentRule{
	allow: "--nodes --exclude --output --dedup --help",
	deny:  "--yes --allow-empty --dry-run --force --note --fanout --config --context --set --progress --progress-log --demo",
}

var (
	takesNothing = agentRule{}
	takesNodes   = agentRule{allow: "SET"}
	readsBMCs    = agentRule{allow: "SET --ipmi"}
	readsQueue   = agentRule{allow: "SET --state --user --partition --all-partitions"}
	// The programs are fixed, so root is harmless. Trying other people's accounts is not.
	logsIn        = agentRule{allow: "SET --root --sudo", deny: "--user"}
	readsAdapters = agentRule{allow: logsIn.allow + " --device", deny: logsIn.deny}
	readsFirmware = agentRule{allow: readsAdapters.allow + " --diff", deny: logsIn.deny}
	readsSettings = agentRule{allow: readsFirmware.allow + " NAME", deny: logsIn.deny}
	readsAFile    = agentRule{withheld: "it reads a file of this machine"}
)

// agentReads has every read command, with each of its flags and arguments. What is
// missing here is refused, and fails a test.
//
// Allow an input only if no value of it can read or write a file of this machine,
// name a program or a server, show a secret, leave the context, or change the
// configuration, the fan-out or the progress display. Nodes are safe, since a
// restricted cluster reaches only the site's hosts, and so is --timeout, which an
// agent can only shorten.
var agentReads = map[string]agentRule{
	"node select":   {allow: "SET --expand --count --regroup --slurm --slice --pick --split --contiguous", deny: "--separator --save --forget"},
	"node list":     takesNodes,
	"node describe": takesNodes,
	"node attrs":    takesNodes,
	"node rack":     {allow: "RACK"},
	"node groups":   {allow: "NODE --source", deny: "--forget"},
	"node history":  {allow: "SET --since --summary"},
	"node fqdn":     {allow: "SET --bmc"},
	"node hardware": logsIn,
	"node status":   {allow: "SET --root --sudo --no-checks --map --timeout", deny: "--user --watch"},
	// A unit and a pattern reach journalctl only as the values of its own filters.
	"node logs": {allow: logsIn.allow + " --kernel --unit --since --previous-boot --grep --lines --timeout", deny: logsIn.deny},
	// The scripts come from the configuration, and a restricted cluster never runs nhc.
	"node check": {allow: logsIn.allow + " --only --failed-only --timeout --list", deny: logsIn.deny},
	// The command itself refuses a file for --against.
	"node facts": {allow: logsIn.allow + " PATTERN --diff --against --packages --timeout", deny: logsIn.deny},
	"node wait":  {withheld: "it would hold the call for minutes; ask node status again instead"},

	"dns lookup":  {allow: "SET --bmc"},
	"dns aliases": takesNothing,

	"bmc status":       readsBMCs,
	"bmc power status": readsBMCs,
	"bmc boot show":    {allow: "SET --ipmi --diff"},
	"bmc health":       {allow: "SET --ipmi --thorough"},
	"bmc sensors":      readsBMCs,
	"bmc log":          {allow: "SET --ipmi --since --severity"},
	"bmc inventory":    {allow: "SET --ipmi --diff"},
	"bmc firmware":     {allow: "SET --diff"},
	"bmc bios":         {allow: "PATTERN SET --diff --pending"},
	"bmc ping":         takesNodes,
	"bmc redfish info": {allow: "SET --diff"},
	"bmc redfish get":  {allow: "PATH SET"},
	"pdu list":         takesNothing,
	"pdu status":       {allow: "RACK"}, // it must be one of the inventory

	"slurm node list":        {allow: "SET --state --partition --all-partitions"},
	"slurm node nodeset":     {allow: "STATE --partition --all-partitions"},
	"slurm node reasons":     {allow: "SET --partition --all-partitions"},
	"slurm job list":         readsQueue,
	"slurm job show":         {allow: "ID"},
	"slurm job summary":      readsQueue,
	"slurm job history":      {allow: readsQueue.allow + " --since --jobs"},
	"slurm partition":        {allow: "NAME --all-partitions"},
	"slurm account list":     takesNothing,
	"slurm account limits":   {allow: "ACCOUNT"},
	"slurm user list":        {allow: "USER"},
	"slurm reservation list": takesNothing,

	"provision status": {allow: "SET --root", deny: "--user"},
	"provision runs":   {allow: "ID"},
	"boot status":      takesNodes,
	"boot list":        takesNothing,
	"boot log":         {allow: "--lines"},
	"boot grub show":   takesNodes,
	"boot grub log":    {allow: "--lines"},
	"dhcp hosts":       takesNodes,
	"dhcp check":       takesNothing,
	"dhcp config":      takesNothing,
	"dhcp log":         {allow: "SET --lines"},
	"secrets list":     takesNothing,
	"secrets check":    {deny: "--decrypt"},
	"cinc show":        logsIn,

	"fabric guid":           takesNodes,
	"fabric state":          takesNodes,
	"fabric counters":       {allow: "SET --uplink --values --sample"},
	"fabric hca link":       readsAdapters,
	"fabric hca cable":      readsAdapters,
	"fabric hca firmware":   readsFirmware,
	"fabric hca config get": readsSettings,
	"hca link":              readsAdapters,
	"hca cable":             readsAdapters,
	"hca firmware":          readsFirmware,
	"hca config get":        readsSettings,

	// Without nodes it lists the whole file, which may be the operator's own.
	"hostkey list":   {allow: "SET --bmc", needsNodes: true},
	"hostkey scan":   {allow: "SET --bmc"},
	"hostkey verify": {allow: "SET --bmc"},
	"tunnel list":    takesNothing,
	"tunnel status":  {allow: "NAME"},

	"config view":           {allow: "--show-sources"},
	"config explain":        {allow: "PATH"},
	"config schema":         {allow: "KIND"},
	"config contexts":       takesNothing,
	"history":               {allow: "SET --since --last --user --action", deny: "--all-contexts"},
	"config validate":       takesNothing,
	"config import genders": readsAFile,
	"config import csv":     readsAFile,
	"config import ansible": readsAFile,
	"config export":         {allow: "FORMAT SET"},
	"config import slurm":   {allow: "--name"},
	"doctor":                {allow: "--remote"},

	"completion": {withheld: "it is for shells"},
	"version":    takesNothing,
	"help":       {withheld: "add --help to a command instead"},
}

// foreignReads are the commands that quote logs, what a node prints or calls itself, or what people have
// typed. An agent gets their output marked as quoted, and with credentials hidden.
var foreignReads = []string{
	"node logs", "node check", "node facts", "node status", "node history", "node hardware", "history",
	"bmc log", "bmc health", "bmc inventory", "bmc redfish get",
	"slurm job show", "slurm job list", "slurm job history", "slurm node list", "slurm node reasons",
	"slurm account list", "node groups", "fabric state", "fabric counters",
	"provision runs", "provision status", "boot log", "boot grub log", "dhcp log", "cinc show",
}
