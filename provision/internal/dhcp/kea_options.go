package dhcp

import "slices"

// A keaClass is a client class.
type keaClass struct {
	// tested says that clients join the class by what they send, not by a reservation.
	tested   bool
	settings keaSettings
}

// keaSettings are what one part of the configuration says about booting.
type keaSettings struct {
	// bootOptions has what applies to every client.
	bootOptions
	// tagged are the boot files of option-data that serve only some classes, in order.
	tagged []keaTaggedFile
}

type keaTaggedFile struct {
	file    string
	classes []string
}

// keaScopes are the subnet, shared network and server around a reservation, the innermost first.
type keaScopes []keaSettings

// enter returns the scopes within v, which is a shared network or a subnet.
func (outer keaScopes) enter(v keaValue) keaScopes {
	return append(keaScopes{keaSettingsOf(v)}, outer...)
}

// reservationOptions returns the boot options that a reservation may get within its scopes.
func (p *keaParser) reservationOptions(reservation keaValue, scopes keaScopes) bootOptions {
	reserved := keaTexts(reservation.get("client-classes"))
	var outer bootOptions
	for _, scope := range scopes {
		outer = outer.over(p.optionsFor(scope, reserved))
	}
	own := p.optionsFor(keaSettingsOf(reservation), reserved)
	classes := p.classOptions(reserved)
	// A class goes before the subnet in the packet's fields, but after it in options.
	options := own.over(classes).over(outer)
	options.fileOption = own.fileOption.over(outer.fileOption).over(classes.fileOption)
	return options
}

// classOptions returns what the reserved classes set, and then what the tested classes may set.
func (p *keaParser) classOptions(reserved []string) bootOptions {
	var options bootOptions
	for _, name := range reserved {
		options = options.over(p.optionsFor(p.classes[name].settings, reserved))
	}
	for _, class := range p.testedClasses {
		options = options.over(p.optionsFor(class.settings, reserved).orNothing())
	}
	return options
}

// optionsFor returns the options that a host with the reserved classes may get. The first tagged
// entry that serves one of its classes goes before the entry for all.
func (p *keaParser) optionsFor(s keaSettings, reserved []string) bootOptions {
	isMember := func(class string) bool { return isKeaMember(class, reserved) }
	var tagged setting
	for _, entry := range s.tagged {
		switch {
		case slices.ContainsFunc(entry.classes, isMember):
			tagged = tagged.over(always(entry.file))
		case slices.ContainsFunc(entry.classes, p.dependsOnClient):
			tagged = tagged.over(setting{values: []string{entry.file}})
		}
	}
	options := s.bootOptions
	options.fileOption = tagged.over(options.fileOption)
	return options
}

// isKeaMember reports whether a host that has a reservation is certain to be in a class.
func isKeaMember(class string, reserved []string) bool {
	return class == "ALL" || class == "KNOWN" || slices.Contains(reserved, class)
}

// dependsOnClient reports whether a host may join a class by what it sends. A class that is not
// defined may be one of those that Kea makes itself, such as VENDOR_CLASS_PXEClient.
func (p *keaParser) dependsOnClient(class string) bool {
	if c, defined := p.classes[class]; defined {
		return c.tested
	}
	return class != "UNKNOWN"
}

// keaSettingsOf reads what an object says about booting.
func keaSettingsOf(v keaValue) keaSettings {
	var s keaSettings
	if file := v.get("boot-file-name").text; file != "" {
		s.file = always(file)
	}
	if server := v.get("next-server").text; server != "" && server != "0.0.0.0" {
		s.nextServer = always(server)
	}
	if file := keaOption(v, "boot-file-name", "67"); file != "" {
		s.fileOption = always(file)
	}
	for _, option := range v.get("option-data").members {
		classes := keaTexts(option.get("client-classes"))
		if isKeaOption(option, "boot-file-name", "67") && len(classes) > 0 {
			s.tagged = append(s.tagged, keaTaggedFile{file: option.get("data").text, classes: classes})
		}
	}
	return s
}

func (s keaSettings) isEmpty() bool {
	return len(s.file.values)+len(s.fileOption.values)+len(s.nextServer.values)+len(s.tagged) == 0
}

// keaOption returns the data of the option's entry that serves every client, or nothing.
func keaOption(v keaValue, name, code string) string {
	for _, option := range v.get("option-data").members {
		if isKeaOption(option, name, code) && len(option.get("client-classes").members) == 0 {
			return option.get("data").text
		}
	}
	return ""
}

// isKeaOption reports whether an entry of option-data is for the DHCPv4 option with this name or code.
func isKeaOption(option keaValue, name, code string) bool {
	space := option.get("space").text
	if space != "" && space != "dhcp4" {
		return false
	}
	return option.get("name").text == name || option.get("code").text == code
}

// keaTexts returns the strings of a list.
func keaTexts(list keaValue) []string {
	var texts []string
	for _, member := range list.members {
		texts = append(texts, member.text)
	}
	return texts
}
