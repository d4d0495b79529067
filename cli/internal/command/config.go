package command

type configCommands struct {
	Init       configInit       `cmd:"" help:"Write a first configuration"`
	Validate   configValidate   `cmd:"" help:"Make every check, in every context"`
	View       configView       `cmd:"" help:"Show what all layers come to"`
	Explain    configExplain    `cmd:"" help:"Show where a setting comes from, and what it overrides"`
	Schema     configSchema     `cmd:"" help:"Print the JSON Schema of the documents"`
	Contexts   configContexts   `cmd:"" help:"List the contexts"`
	UseContext configUseContext `cmd:"" help:"Make a context the current one"`
	Import     configImport     `cmd:"" help:"Print a NodeInventory made from what a site already has"`
	Export     configExport     `cmd:"" help:"Print the inventory as the file of another program"`
}
