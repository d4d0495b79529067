package check

import "github.com/clusterctl/clusterctl/pkg/fault"

// MarshalText writes the severity's name, which is thus its form in JSON and in logs.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (s *Severity) UnmarshalText(text []byte) error {
	for severity := OK; severity <= Failed; severity++ {
		if severity.String() == string(text) {
			*s = severity
			return nil
		}
	}
	return fault.Errorf(fault.Usage, "%q is no severity; there are ok, unknown, warning and failed", text)
}

// MarshalText writes the remedy's name, which is thus its form in JSON and in logs.
func (r Remedy) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (r *Remedy) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRemedy(string(text))
	return err
}
