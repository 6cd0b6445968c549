package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A Member is an account or a project in an organization.
type Member struct {
	Driver, ID, Name, Parent string
	// State is "" for an active member.
	State string
	// Role is the only role that may be assumed in an AWS account.
	Role string
}

// ProjectNumber returns the number by which Google's errors name a project.
func ProjectNumber(id string) string { return fmt.Sprint(crc32.ChecksumIEEE([]byte(id))) }

// hasRole reports whether a role may be assumed in an account. An account outside any organization has every role.
func (s *State) hasRole(account, role string) bool {
	i := slices.IndexFunc(s.Members, func(m Member) bool { return m.ID == account })
	return i < 0 || s.Members[i].Role == role
}

// members describes a driver's members that are directly under parent, or all its members if parent is "".
func (s *State) members(driver, parent string, describe func(Member) Object) []Object {
	members := []Object{}
	for _, m := range s.Members {
		if m.Driver == driver && (parent == "" || m.Parent == parent) {
			m.State = cmp.Or(m.State, "ACTIVE")
			members = append(members, describe(m))
		}
	}
	return members
}

// units describes the units or folders directly under parent. Each object holds only the id, in the field key.
func (s *State) units(parent, key string) []Object {
	units := []Object{}
	for _, id := range slices.Sorted(maps.Keys(s.Units)) {
		if s.Units[id] == parent {
			units = append(units, Object{key: id})
		}
	}
	return units
}

func (s *State) handleOrganizationsCall(action string, in JSONRequest, fault *Fault) (Object, *Fault) {
	const pageSize = "20"
	key := "Accounts"
	all := s.members("ec2", in.ParentID, func(m Member) Object {
		return Object{"Id": m.ID, "Name": m.Name, "State": m.State}
	})
	switch {
	case strings.HasPrefix(in.ParentID, "ou-") && s.Units[in.ParentID] == "":
		return nil, BadRequest("ParentNotFoundException")
	case action == "ListOrganizationalUnitsForParent":
		key = "OrganizationalUnits"
		all = s.units(in.ParentID, "Id")
	case action != "ListAccounts" && action != "ListAccountsForParent":
		return nil, BadRequest("UnknownOperationException")
	}
	page, next := paginate(parseCursor(in.NextToken), s, all, pageSize, fault)
	if next == "" {
		return Object{key: page}, fault
	}
	return Object{key: page, "NextToken": next}, fault
}

func listProjects(s *State, request Request, r *http.Request, fault *Fault) any {
	projects := s.members("gce", request.Filter, func(m Member) Object {
		return Object{
			"name":        "projects/" + ProjectNumber(m.ID),
			"projectId":   m.ID,
			"displayName": m.Name,
			"state":       m.State,
		}
	})
	page, next := paginate(parseCursor(r.FormValue("pageToken")), s, projects, "100", fault)
	return Object{"projects": page, "nextPageToken": next}
}

func listFolders(s *State, request Request, r *http.Request, fault *Fault) any {
	page, next := paginate(parseCursor(r.FormValue("pageToken")), s, s.units(request.Filter, "name"), "100", fault)
	return Object{"folders": page, "nextPageToken": next}
}

// testPermissions reports every requested permission as granted, or none of them if the fault is Empty.
func testPermissions(_ *State, _ Request, r *http.Request, fault *Fault) any {
	var asked struct{ Permissions []string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil || fault.Empty {
		return Object{}
	}
	return Object{"permissions": asked.Permissions}
}
