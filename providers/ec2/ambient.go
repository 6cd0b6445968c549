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

// keyVariables each give the SDK credentials with no profile.
var keyVariables = []string{
	"AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
}

func anySet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

func sharedFiles() (configFile, credentialsFile string) {
	return cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())
}

func ambient() bool {
	configFile, credentialsFile := sharedFiles()
	return anySet(keyVariables...) || anySet("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION") ||
		slices.ContainsFunc([]string{configFile, credentialsFile}, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() > 0
		})
}

// suggest writes down the profile and the region that are in force, so that the
// config means the same fleet in any shell.
func suggest(ctx context.Context) (lines []providers.Suggestion) {
	profile, others := likelyProfile()
	switch {
	case profile == "":
		lines = append(lines, providers.Suggestion{Key: "aws_profile", Value: "NAME", Example: true, Comment: "with none, the credentials are those of the environment"})
	case len(others) > 0:
		lines = append(lines, providers.Suggestion{Key: "aws_profile", Value: profile, Comment: "or a list; you also have " + strings.Join(others, ", ")})
	default:
		lines = append(lines, providers.Suggestion{Key: "aws_profile", Value: profile})
	}
	shared, _ := config.LoadSharedConfigProfile(ctx, cmp.Or(profile, "default"), func(o *config.LoadSharedConfigOptions) { // with no such profile there is no region
		configFile, credentialsFile := sharedFiles()
		o.ConfigFiles = []string{configFile}
		o.CredentialsFiles = []string{credentialsFile}
	})
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), shared.Region, "all")
	return append(lines, providers.Suggestion{Key: "regions", Value: region, Comment: "a region, a list of them, or all"})
}

var profileHeader = regexp.MustCompile(`(?m)^\s*\[\s*(?:profile\s+)?([^\s\]]+)\s*\]`)

// likelyProfile returns the profile that the SDK would use, else the first there
// is, or "" if the environment holds keys.
func likelyProfile() (profile string, others []string) {
	if anySet(keyVariables...) {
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
	case anySet("AWS_PROFILE"):
		profile = os.Getenv("AWS_PROFILE")
	case slices.Contains(others, "default"):
		profile = "default"
	case len(others) > 0:
		profile = others[0]
	}
	return profile, slices.DeleteFunc(others, func(name string) bool { return name == profile })
}
