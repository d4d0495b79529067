package render

import "cmp"

// YAML writes a value as -o yaml does, for a result that is a document.
func (p *Printer) YAML(value any) {
	err := (&Renderer{printer: p}).yaml(value)
	p.err = cmp.Or(p.err, err)
}

// JSON writes a value as -o json does.
func (p *Printer) JSON(value any) {
	err := (&Renderer{printer: p}).json(value)
	p.err = cmp.Or(p.err, err)
}
