package gce

import (
	"context"
	"os"
	"path/filepath"

	"github.com/cloudroster/roster/providers"
)

// hasAmbientCredentials reports whether the environment or gcloud's config is set up for Google Cloud.
func hasAmbientCredentials() bool {
	return hasCredentialsFile() || os.Getenv("GOOGLE_CLOUD_PROJECT") != ""
}

func hasCredentialsFile() bool {
	return gcloudCredentialsFile() != "" || os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != ""
}

func suggest(ctx context.Context) []providers.Suggestion {
	project := providers.Suggestion{
		Key:     "projects",
		Value:   ambientProject(ctx),
		Comment: "a project, or a list of them",
	}
	if project.Value == "" {
		project.Value = "PROJECT"
		project.Example = true
		project.Comment = "fill this in: the credentials name no project"
	}
	lines := []providers.Suggestion{project}
	const gcloudKey = ".ssh/google_compute_engine"
	home, _ := os.UserHomeDir()
	if _, err := os.Stat(filepath.Join(home, gcloudKey)); err == nil {
		lines = append(lines, providers.Suggestion{
			Key:     "private_key",
			Value:   "~/" + gcloudKey,
			Comment: "the one that gcloud compute ssh made",
		})
	}
	return lines
}

// ambientProject returns the project that a provider would list if its config named none, or "".
func ambientProject(ctx context.Context) string {
	if !hasCredentialsFile() { // newSession would contact the metadata server
		return os.Getenv("GOOGLE_CLOUD_PROJECT")
	}
	s, err := newSession(ctx, settings{})
	if err != nil {
		return os.Getenv("GOOGLE_CLOUD_PROJECT")
	}
	project, _ := s.defaultProject(ctx) // an error leaves it empty
	return project
}
