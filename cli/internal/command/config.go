package command

type configCommands struct {
	Validate configValidate `cmd:"" help:"Make every check, in every context"`
	Import   configImport   `cmd:"" help:"Print a NodeInventory made from what a site already has"`
}
