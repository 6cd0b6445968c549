package gce

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/providers"
)

var (
	// pathSegment matches a project id or a zone that is safe to put in a URL's path.
	pathSegment  = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
	resourceName = regexp.MustCompile(`^(projects|folders|organizations)/`)
	zonePattern  = regexp.MustCompile(`^[a-z]+-[a-z]+\d+-[a-z]$`)
)

// check validates the settings without reading any file or calling any API.
func (s settings) check() error {
	_, err := parentsOf(s)
	_, marginErr := s.drainMargin()
	return cmp.Or(err, marginErr, checkPathSegments(slices.Concat(s.Projects, s.Zones)...), s.checkExcludes())
}

// drainMargin returns a minute by default, because Google may take that much longer than a draining timeout.
func (s settings) drainMargin() (time.Duration, error) {
	margin, err := units.Duration(cmp.Or(s.DrainMargin, "1m"))
	if err != nil {
		return 0, providers.ConfigError(fmt.Sprintf("drain_margin %q is not a duration", s.DrainMargin), "write one such as 90s")
	}
	return margin, nil
}

// checkExcludes refuses an exclude_accounts or exclude_regions entry that can never match. Such an entry is dangerous,
// because the user believes that commands will not run on those hosts.
func (s settings) checkExcludes() error {
	if i := slices.IndexFunc(s.ExcludeAccounts, resourceName.MatchString); i >= 0 {
		return providers.ConfigError(fmt.Sprintf("exclude_accounts %q would match no project", s.ExcludeAccounts[i]),
			"write a project's id or name alone")
	}
	if i := slices.IndexFunc(s.ExcludeRegions, zonePattern.MatchString); i >= 0 {
		return providers.ConfigError(fmt.Sprintf("exclude_regions %q is a zone", s.ExcludeRegions[i]),
			"write its region, or exclude the zone with the key only")
	}
	return cmp.Or(s.ExcludeAccounts.Check(), s.ExcludeRegions.Check(), s.checkExcludedProjects(), s.checkExcludedRegions())
}

// checkExcludedProjects refuses an entry that matches none of the projects, if the config lists them all.
func (s settings) checkExcludedProjects() error {
	if len(s.Projects) == 0 || len(s.Folders) > 0 || s.Organization != "" {
		return nil
	}
	return s.ExcludeAccounts.MustMatch("exclude_accounts", s.Projects,
		"without organization or folders, write the id of one of this provider's projects")
}

// regionPrefixes are the geographic areas that the names of Google's regions start with.
var regionPrefixes = strings.Fields("africa asia australia europe me northamerica southamerica us")

func (s settings) checkExcludedRegions() error {
	if len(s.ExcludeRegions) == 0 {
		return nil
	}
	regions := providers.RegionNames(regionPrefixes, "")
	for _, zone := range s.Zones {
		regions = append(regions, regionOf(zone))
	}
	return s.ExcludeRegions.MustMatch("exclude_regions", regions,
		"write a region such as us-east1, or a glob such as asia-*")
}

// checkPathSegments refuses a project id or a zone that would change the meaning of the URL that it is put in.
func checkPathSegments(names ...string) error {
	for _, name := range names {
		if !pathSegment.MatchString(name) {
			return providers.ConfigError(fmt.Sprintf("%q is not a project id or zone", name), "write several as a list: [a, b]")
		}
	}
	return nil
}
