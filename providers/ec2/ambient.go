package ec2

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/cloudroster/roster/providers"
)

// credentialVariables are the environment variables that give the SDK credentials without a profile.
var credentialVariables = []string{
	"AWS_ACCESS_KEY_ID",
	"AWS_WEB_IDENTITY_TOKEN_FILE",
	"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	"AWS_CONTAINER_CREDENTIALS_FULL_URI",
}

func anyEnvSet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

func sharedFiles() (configFile, credentialsFile string) {
	configFile = cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename())
	credentialsFile = cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())
	return configFile, credentialsFile
}

// hasAmbientCredentials reports whether the environment or the shared files are set up for AWS.
func hasAmbientCredentials() bool {
	if anyEnvSet(credentialVariables...) || anyEnvSet("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION") {
		return true
	}
	configFile, credentialsFile := sharedFiles()
	return hasContent(configFile) || hasContent(credentialsFile)
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

// suggest returns the current profile and region as config lines, so that the config selects the same instances
// from any shell.
func suggest(ctx context.Context) []providers.Suggestion {
	profile, others := likelyProfile()
	profileLine := providers.Suggestion{Key: "aws_profile", Value: profile}
	switch {
	case profile == "":
		profileLine.Value = "NAME"
		profileLine.Example = true
		profileLine.Comment = "with none, the credentials are those of the environment"
	case len(others) > 0:
		profileLine.Comment = "or a list; you also have " + strings.Join(others, ", ")
	}
	regionOfProfile := profileRegion(ctx, cmp.Or(profile, "default"))
	regionLine := providers.Suggestion{
		Key:     "regions",
		Value:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), regionOfProfile, "all"),
		Comment: "a region, a list of them, or all",
	}
	return []providers.Suggestion{profileLine, regionLine}
}

// profileRegion returns a profile's region, or "" if the profile has none or does not exist.
func profileRegion(ctx context.Context, profile string) string {
	shared, _ := config.LoadSharedConfigProfile(ctx, profile, func(o *config.LoadSharedConfigOptions) {
		configFile, credentialsFile := sharedFiles()
		o.ConfigFiles = []string{configFile}
		o.CredentialsFiles = []string{credentialsFile}
	})
	return shared.Region
}

var profileHeader = regexp.MustCompile(`(?m)^\s*\[\s*(?:profile\s+)?([^\s\]]+)\s*\]`)

// likelyProfile returns the profile that the SDK would use, or else the first profile by name, together with the
// names of the other profiles. It returns "" if environment variables supply the credentials.
func likelyProfile() (profile string, others []string) {
	if anyEnvSet(credentialVariables...) {
		return "", nil
	}
	configFile, credentialsFile := sharedFiles()
	for _, path := range []string{configFile, credentialsFile} {
		text, _ := os.ReadFile(path) // either may be missing
		for _, header := range profileHeader.FindAllSubmatch(text, -1) {
			others = append(others, string(header[1]))
		}
	}
	others = slices.Compact(slices.Sorted(slices.Values(others)))
	switch {
	case anyEnvSet("AWS_PROFILE"):
		profile = os.Getenv("AWS_PROFILE")
	case slices.Contains(others, "default"):
		profile = "default"
	case len(others) > 0:
		profile = others[0]
	}
	return profile, slices.DeleteFunc(others, func(name string) bool { return name == profile })
}
