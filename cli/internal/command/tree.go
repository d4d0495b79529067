package command

// A noun is a word at the top of the command tree.
type noun struct {
	name, help string
	command    func() any
}

func of[T any]() any { return new(T) }

// nouns are in the order of the help.
var nouns = []noun{
	{"exec", "Run a command on nodes", of[execCommand]},
	{"copy", "Copy files to or from nodes", of[copyCommand]},
	{"login", "Log in to a role, node or host", of[loginCommand]},

	{"node", "Select nodes, and show what is known of them", of[nodeCommands]},
	{"dns", "Check the DNS records of nodes and aliases", of[dnsCommands]},
	{"bmc", "Power, boot and look after nodes through their BMCs", of[bmcCommands]},
	{"pdu", "Read rack PDUs, and switch their outlets", of[pduCommands]},
	{"slurm", "Look after Slurm's nodes, jobs, accounts and reservations", of[slurmCommands]},

	{"provision", "Reinstall nodes, and see them come up", of[provisionCommands]},
	{"boot", "Choose what nodes boot from the network", of[bootCommands]},
	{"cinc", "Configure and run cinc on nodes", of[cincCommands]},

	{"secrets", "Check encrypted files, and push them to nodes", of[secretsCommands]},
	{"dhcp", "Read the DHCP server's configuration, log and packets", of[dhcpCommands]},

	{"fabric", "Look at the InfiniBand fabric", of[fabricCommands]},
	{"hca", "Read and configure InfiniBand adapters; short for fabric hca", of[hcaCommands]},

	{"hostkey", "Check and record the hosts' ssh keys", of[hostkeyCommands]},
	{"tunnel", "Reach the site's networks from here, through sshuttle", of[tunnelCommands]},

	{"history", "Show the changes that you have made", of[historyCommand]},
	{"config", "Check and show the configuration", of[configCommands]},
	{"doctor", "Check that this machine and the roles have what they need", of[doctorCommand]},
	{"mcp", "Serve the cluster to an AI agent", of[mcpCommands]},

	{"completion", "Print the script with which a shell completes commands", of[completionCommand]},
	{"version", "Show the version", of[versionCommand]},
	{"help", "Explain a command", of[helpCommand]},
}
