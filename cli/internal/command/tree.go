package command

// A noun is a word at the top of the command tree.
type noun struct {
	name string
	help string
	// command returns a new struct with the flags of the command, or the commands of the group.
	command func() any
}

func newOf[T any]() any { return new(T) }

// nouns are in the order of the help.
var nouns = []noun{
	{"exec", "Run a command on nodes", newOf[execCommand]},
	{"copy", "Copy files to or from nodes", newOf[copyCommand]},
	{"login", "Log in to a role, node or host", newOf[loginCommand]},

	{"node", "Select nodes, and show what is known of them", newOf[nodeCommands]},
	{"dns", "Check the DNS records of nodes and aliases", newOf[dnsCommands]},
	{"bmc", "Power, boot and look after nodes through their BMCs", newOf[bmcCommands]},
	{"pdu", "Read rack PDUs, and switch their outlets", newOf[pduCommands]},
	{"slurm", "Look after Slurm's nodes, jobs, accounts and reservations", newOf[slurmCommands]},

	{"provision", "Reinstall nodes, and see them come up", newOf[provisionCommands]},
	{"boot", "Choose what nodes boot from the network", newOf[bootCommands]},
	{"cinc", "Configure and run cinc on nodes", newOf[cincCommands]},

	{"secrets", "Check encrypted files, and push them to nodes", newOf[secretsCommands]},
	{"dhcp", "Read the DHCP server's configuration, log and packets", newOf[dhcpCommands]},

	{"fabric", "Look at the InfiniBand fabric", newOf[fabricCommands]},
	{"hca", "Read and configure InfiniBand adapters; short for fabric hca", newOf[hcaCommands]},

	{"hostkey", "Check and record the hosts' ssh keys", newOf[hostkeyCommands]},
	{"tunnel", "Reach the site's networks from here, through sshuttle", newOf[tunnelCommands]},

	{"history", "Show the changes that you and your team have made", newOf[historyCommand]},
	{"config", "Check and show the configuration", newOf[configCommands]},
	{"doctor", "Check that this machine and the roles have what they need", newOf[doctorCommand]},
	{"mcp", "Serve the cluster to an AI agent", newOf[mcpCommands]},

	{"completion", "Print the script with which a shell completes commands", newOf[completionCommand]},
	{"version", "Show the version", newOf[versionCommand]},
	{"help", "Explain a command", newOf[helpCommand]},
}
