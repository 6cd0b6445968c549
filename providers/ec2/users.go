package ec2

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloudroster/roster/providers"
)

// imageUsers maps the names of images to their default users. The first match wins, so a product such as Bitnami
// comes before the operating system that it is built on.
var imageUsers = []struct {
	image *regexp.Regexp
	user  string
}{
	{wholeWord(`bitnami`), "bitnami"},
	{wholeWord(`flatcar|coreos`), "core"},
	{wholeWord(`kali`), "kali"},
	{wholeWord(`ubuntu`), "ubuntu"},
	{wholeWord(`debian`), "admin"},
	{wholeWord(`rocky(linux)?`), "rocky"},
	{wholeWord(`alpine`), "alpine"},
	{wholeWord(`centos[ _-]?stream[ _-]?(ec2[ _-])?8`), "centos"},
	{wholeWord(`centos[ _-]?stream`), "ec2-user"},
	{wholeWord(`centos`), "centos"},
	{wholeWord(`fedora`), "fedora"},
	{wholeWord(`amzn|al20\d\d|amazon[ _-]?(linux|eks)`), "ec2-user"},
	{wholeWord(`rhel|red[ _-]?hat|(open)?suse|sles|alma(linux)?|oracle|ol\d+|freebsd`), "ec2-user"},
}

func wholeWord(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^a-z])(` + pattern + `)([^a-z]|$)`)
}

func imageUser(name, description string) string {
	for _, label := range []string{name, description} {
		for _, rule := range imageUsers {
			if rule.image.MatchString(label) {
				return rule.user
			}
		}
	}
	return ""
}

// Users implements providers.UserFinder from the names of the instances' images.
func (a *account) Users(ctx context.Context, instances []providers.Instance) (map[string]providers.Login, error) {
	byImage := map[string][]string{}
	for _, in := range instances {
		if in.Image != "" && in.Platform != "windows" {
			byImage[in.Image] = append(byImage[in.Image], in.ID)
		}
	}
	logins := map[string]providers.Login{}
	// A filter, unlike ImageIds, tolerates a deregistered image. slices.Chunk never
	// yields an empty chunk, which as a filter would list every public image.
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byImage)), maxFilterValues) {
		out, err := a.api(instances[0].Region).describeImages(ctx, &awsec2.DescribeImagesInput{
			Filters:           []types.Filter{{Name: aws.String("image-id"), Values: ids}},
			IncludeDeprecated: aws.Bool(true),
			IncludeDisabled:   aws.Bool(true),
		})
		if err != nil {
			return nil, explain(err, "ec2:DescribeImages")
		}
		for _, image := range out.Images {
			name := aws.ToString(image.Name)
			if user := imageUser(name, aws.ToString(image.Description)); user != "" {
				for _, id := range byImage[aws.ToString(image.ImageId)] {
					logins[id] = providers.Login{User: user, Basis: "image " + name}
				}
			}
		}
	}
	return logins, nil
}
