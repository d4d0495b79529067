package render

// YAML writes a value as -o yaml does, for a result that is a document.
func (p *Printer) YAML(value any) { p.fail(p.writeYAML(value)) }

// JSON writes a value as -o json does.
func (p *Printer) JSON(value any) { p.fail(p.writeJSON(value)) }
