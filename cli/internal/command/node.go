package command

type nodeCommands struct {
	Select nodeSelect `cmd:"" help:"Resolve node sets, and print them folded"`
}
