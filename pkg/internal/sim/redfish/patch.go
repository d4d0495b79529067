package redfish

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// etag returns the ETag header of a resource. With some quirks, If-Match needs another value.
func (b *BMC) etag(resource Object) string {
	switch {
	case b.has(WeakETag):
		return `W/"77"`
	case b.has(GzipETag):
		return `"77-gzip"`
	case b.has(UnquotedETag | RefusesETag):
		return `"77"`
	}
	return text(resource, "@odata.etag")
}

// checkTag returns the refusal of a write whose If-Match is not as the resource needs it, or nil.
func (b *BMC) checkTag(resource Object, ifMatch string) *answer {
	needed := b.etag(resource)
	switch {
	case b.has(RefusesETag) && ifMatch != "":
		return new(refuse(http.StatusBadRequest, "HeaderInvalid", "The header If-Match is not supported."))
	case b.has(RefusesETag):
		needed = ""
	case b.has(GzipETag):
		needed = `"77"`
	case b.has(UnquotedETag):
		needed = "77"
	}
	switch {
	case needed != "" && ifMatch == "":
		return new(refuse(http.StatusPreconditionRequired, "PreconditionRequired", "If-Match is required."))
	case needed != "" && ifMatch != needed:
		return new(refuse(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag does not match."))
	}
	return nil
}

// patch checks If-Match, and then changes a password, BIOS settings, the asset tag, the boot override or the light.
func (b *BMC) patch(path string, resource, request Object, ifMatch string) answer {
	if refusal := b.checkTag(resource, ifMatch); refusal != nil {
		return *refusal
	}
	switch {
	case len(request) == 1 && request["Password"] != nil && resource["UserName"] != nil:
		return b.patchPassword(resource, text(request, "Password"))
	case at(request, "Attributes") != nil:
		return b.patchBIOS(path, request)
	case len(request) == 1 && request["AssetTag"] != nil && resource["AssetTag"] != nil:
		return b.patchAssetTag(resource, request["AssetTag"])
	case len(request) == 1 && at(request, "Boot") != nil && at(resource, "Boot") != nil:
		return b.patchBoot(path, at(resource, "Boot"), at(request, "Boot"))
	}
	for name := range request {
		if _, has := resource[name]; !has || name != "IndicatorLED" && name != "LocationIndicatorActive" {
			return refuse(http.StatusBadRequest, "PropertyNotWritable", "The property "+name+" cannot be written.")
		}
	}
	for name, value := range request {
		resource[name] = value
		b.record("light %v", value)
	}
	return b.success()
}

// patchBoot changes the boot override as the quirks allow.
func (b *BMC) patchBoot(path string, boot, request Object) answer {
	const mode = "BootSourceOverrideMode"
	if b.has(BootInSettings) && !strings.HasSuffix(path, "/settings") {
		return refuse(http.StatusBadRequest, "PropertyNotWritable", "The property Boot cannot be written.")
	}
	for name, value := range request {
		allowed := list(boot, name+"@Redfish.AllowableValues")
		if _, has := boot[name]; !has || name == mode && b.has(RefusesBootMode) {
			return refuse(http.StatusBadRequest, "PropertyUnknown", "The property "+name+" is not supported.")
		}
		if allowed != nil && !slices.Contains(allowed, value) {
			return refuse(http.StatusBadRequest, "PropertyValueNotInList", "The value of "+name+" is not in the list.")
		}
	}
	if !b.has(IgnoresBoot) {
		maps.Copy(boot, request)
		if request[mode] == nil && b.has(ForgetsBootMode) {
			boot[mode] = "Legacy"
		}
		b.record("boot %v %v", boot["BootSourceOverrideTarget"], boot["BootSourceOverrideEnabled"])
	}
	return b.success()
}
