package command

type configCommands struct {
	Validate configValidate `cmd:"" help:"Make every check, in every context"`
}
