package mcp

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// The names of the question, and of its one field.
const questionName, answerField = "confirm", "answer"

// ask sets the call's question, with the warnings as they are now.
func (c *call) ask(ctx context.Context, p *plan) error {
	ticket, err := c.plans.ask(p)
	if err != nil {
		return err
	}
	ready, err := c.replan(ctx, p, false)
	if err != nil {
		return err
	}
	client := c.request.ClientCapabilities()
	if client == nil || client.Elicitation == nil || client.Elicitation.Form == nil && client.Elicitation.URL != nil {
		return advise(fault.Errorf(fault.Usage, "refused: this client cannot put a question to the user"),
			"nothing was sent; ask the user to run: "+c.Commands.Line(ready.site.Context(), ready.action.args(p.nodes.String(), p.request.Reason)...))
	}
	c.notifier.say("waiting for the user's answer")
	c.question = &sdk.CallToolResult{
		RequestState: ticket,
		InputRequests: sdk.InputRequestMap{questionName: &sdk.ElicitParams{
			Mode:    "form",
			Message: question(ready.Preview, p.request.Reason),
			RequestedSchema: &jsonschema.Schema{
				Type:     "object",
				Required: []string{answerField},
				Properties: map[string]*jsonschema.Schema{
					answerField: {
						Type:        "string",
						Title:       ready.Preview.Question(),
						Description: "About to " + ready.Preview.String(),
					},
				},
			},
		}},
	}
	return nil
}

// question quotes all that an agent or a node had a hand in, and ends with our own words.
func question(p change.Preview, reason string) string {
	lines := []string{fmt.Sprintf("An agent asks for a change to the cluster %s. Text in quotes may come from the agent or from a node.", quote(p.Cluster))}
	section := func(title string, texts ...string) {
		if len(texts) == 0 || texts[0] == "" {
			return
		}
		lines = append(lines, "", title)
		for _, text := range texts[:min(len(texts), maxLines)] {
			lines = append(lines, "- "+quote(strings.TrimSpace(text)))
		}
		if len(texts) > maxLines {
			lines = append(lines, fmt.Sprintf("- and %d more", len(texts)-maxLines))
		}
	}
	section("Its reason:", reason)
	section("To be sent:", view.Steps(p)...)
	section("Warnings:", view.Warnings(p)...)
	return strings.Join(append(lines, "", "About to "+p.String(), p.Question()), "\n")
}

// replyIn is empty, which declines, for anything but an accepted form with a text.
func replyIn(responses sdk.InputResponseMap) string {
	if response, _ := responses[questionName].(*sdk.ElicitResult); response != nil && response.Action == "accept" {
		reply, _ := response.Content[answerField].(string)
		return reply
	}
	return ""
}

// quote marks foreign text in a question. It cannot end its quotation or its line,
// nor, where a client renders Markdown, hide what follows or become a link.
func quote(text string) string {
	return strings.NewReplacer("<", `\x3c`, "`", `\x60`, "](", `]\x28`).Replace(strconv.Quote(fault.Excerpt(text, maxLine)))
}
