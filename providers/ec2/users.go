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

// imageUsers is tried in order: products come before the systems they are built on.
var imageUsers = []struct {
	image *regexp.Regexp
	user  string
}{
	{word(`bitnami`), "bitnami"},
	{word(`flatcar|coreos`), "core"},
	{word(`kali`), "kali"},
	{word(`ubuntu`), "ubuntu"},
	{word(`debian`), "admin"},
	{word(`rocky(linux)?`), "rocky"},
	{word(`alpine`), "alpine"},
	{word(`centos[ _-]?stream[ _-]?(ec2[ _-])?8`), "centos"},
	{word(`centos[ _-]?stream`), "ec2-user"},
	{word(`centos`), "centos"},
	{word(`fedora`), "fedora"},
	{word(`amzn|al20\d\d|amazon[ _-]?(linux|eks)|rhel|red[ _-]?hat|(open)?suse|sles|alma(linux)?|oracle|ol\d+|freebsd`), "ec2-user"},
}

func word(pattern string) *regexp.Regexp {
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
	// A filter, unlike ImageIds, tolerates a deregistered image. Chunk never
	// yields the empty filter that would list every public image.
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byImage)), maxFilterValues) {
		out, err := a.api(instances[0].Region).images(ctx, &awsec2.DescribeImagesInput{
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
