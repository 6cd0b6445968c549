package ansible

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/paths"
)

func (f *file) translateGCE() {
	f.copyList("projects", f.option("projects"))
	f.copyList("zones", f.option("zones"))
	if d := f.option("folders"); d != nil {
		f.copyList("folders", d)
		f.gap(d, "folders: roster also lists the projects in the folders beneath, which the plugin does not; name the projects instead")
	}
	f.googleCredentials()
	// These change only how the token is asked for, and variables other than those for connecting.
	f.option("scopes", "vars_prefix", "retrieve_image_info")
	suffix := ""
	if d := f.option("name_suffix"); d != nil {
		suffix = d.Text
	}
	names := func(d *tree.Node) []value { return []value{gceName(textOf(d, ""), suffix)} }
	f.setOnly(f.gceFilters(), f.nameHosts([]string{"public_ip", "private_ip", "name"}, names))
}

func (f *file) googleCredentials() {
	kind := f.option("auth_kind")
	keyFile := f.option("service_account_file")
	email := f.option("service_account_email")
	contents := f.option("service_account_contents")
	f.option("access_token")
	switch {
	case kind != nil && kind.Text == "application":
	case kind != nil && kind.Text == "machineaccount":
		f.noteAt(cmp.Or(email, kind), "roster uses Google's default credentials, which on an instance are its default account, unless there are others")
	case kind != nil && kind.Text != "serviceaccount":
		f.gap(kind, "auth_kind: roster takes a service account's key file, or else Google's default credentials")
	case keyFile != nil && !isTemplate(keyFile.Text) && !strings.HasPrefix(keyFile.Text, "~"):
		f.set("service_account_private_key", paths.Abs(keyFile.Text)) // the plugin starts at the working directory, and a config at itself
	case keyFile != nil:
		f.copyOption("service_account_private_key", keyFile)
	case contents != nil:
		f.gap(contents, "service_account_contents: save the key as a file, and name it in service_account_private_key")
	case kind != nil:
		f.keys.put("service_account_private_key", fromEnv("GCP_SERVICE_ACCOUNT_FILE"))
	default:
		f.note("the file has no auth_kind, so roster uses Google's default credentials, and none of the GCP_ variables")
	}
}

func gceName(word, suffix string) value {
	switch label, isLabel := strings.CutPrefix(word, "labels."); {
	case isLabel && label != "":
		return hole("tag." + label)
	case word == "public_ip", word == "private_ip":
		return hole(word)
	case word == "name":
		return value{kind: text, text: slices.Concat(hole("cloud_name").text, literal(suffix).text)}
	}
	panic(untranslatable{errors.New("roster translates name, public_ip, private_ip and labels.KEY")})
}
