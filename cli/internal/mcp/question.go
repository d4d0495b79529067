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

// The names of the question and of its one field, as the protocol carries them.
const (
	questionName = "confirm"
	answerField  = "answer"
)

// ask sets the call's question, which shows the plan with its warnings as they are now.
func (c *call) ask(ctx context.Context, p *plan) error {
	ticket, err := c.plans.issueTicket(p)
	if err != nil {
		return err
	}
	ready, err := c.replan(ctx, p, reuseIfUnchanged)
	if err != nil {
		return err
	}
	if !showsForms(c.request.ClientCapabilities()) {
		err := refusal("this client cannot put a question to the user")
		if ready.args == nil {
			return advise(err, "nothing was sent; tell the user")
		}
		return advise(err, "nothing was sent; ask the user to run: "+c.Commands.Line(ready.site.Context(), ready.args...))
	}
	c.notifier.say("waiting for the user's answer")
	c.question = &sdk.CallToolResult{
		RequestState:  ticket,
		InputRequests: sdk.InputRequestMap{questionName: questionForm(ready.Preview, p.proposal.reason)},
	}
	return nil
}

// showsForms reports whether a client can put a form to its user.
func showsForms(client *sdk.ClientCapabilities) bool {
	if client == nil || client.Elicitation == nil {
		return false
	}
	// A client that names no mode supports forms.
	return client.Elicitation.Form != nil || client.Elicitation.URL == nil
}

// questionForm returns a form with one field, into which the user types the answer.
func questionForm(p change.Preview, reason string) *sdk.ElicitParams {
	field := &jsonschema.Schema{
		Type:        "string",
		Title:       p.Question(),
		Description: "About to " + p.String(),
	}
	return &sdk.ElicitParams{
		Mode:    "form",
		Message: questionText(p, reason),
		RequestedSchema: &jsonschema.Schema{
			Type:       "object",
			Required:   []string{answerField},
			Properties: map[string]*jsonschema.Schema{answerField: field},
		},
	}
}

// questionText returns what the user reads before answering. All text that an agent or
// a node had a hand in is quoted, and the last lines are the server's own.
func questionText(p change.Preview, reason string) string {
	opening := "An agent asks for a change to the cluster " + quote(p.Cluster) + ". " +
		"Text in quotes may come from the agent or from a node."
	lines := []string{opening}
	lines = append(lines, quotedSection("Its reason:", []string{reason})...)
	lines = append(lines, quotedSection("To be sent:", view.Steps(p))...)
	lines = append(lines, quotedSection("Warnings:", view.Warnings(p))...)
	lines = append(lines, "", "About to "+p.String(), p.Question())
	return strings.Join(lines, "\n")
}

// quotedSection returns the lines of a titled list, or no lines if there is no text.
func quotedSection(title string, texts []string) []string {
	if len(texts) == 0 || texts[0] == "" {
		return nil
	}
	lines := []string{"", title}
	for _, text := range texts[:min(len(texts), maxLines)] {
		lines = append(lines, "- "+quote(strings.TrimSpace(text)))
	}
	if len(texts) > maxLines {
		lines = append(lines, fmt.Sprintf("- and %d more", len(texts)-maxLines))
	}
	return lines
}

// replyIn returns the text that the user typed into the form. If the form was not
// accepted or has no text, the reply is empty, which declines the change.
func replyIn(responses sdk.InputResponseMap) string {
	response, _ := responses[questionName].(*sdk.ElicitResult)
	if response == nil || response.Action != "accept" {
		return ""
	}
	reply, _ := response.Content[answerField].(string)
	return reply
}

// markdownEscapes disarm HTML, code spans and links, for a client that renders Markdown.
var markdownEscapes = strings.NewReplacer("<", `\x3c`, "`", `\x60`, "](", `]\x28`)

// quote marks foreign text in a question. The text cannot end its quotation or its
// line, hide what follows, or become a link.
func quote(text string) string {
	quoted := strconv.Quote(fault.Excerpt(text, maxLine))
	return markdownEscapes.Replace(quoted)
}
