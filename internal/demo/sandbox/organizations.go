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
	// State is "" for an active one.
	State string
	// Role, for an account, is the only one that may be assumed in it.
	Role string
}

// ProjectNumber returns the number by which Google's errors name a project.
func ProjectNumber(id string) string { return fmt.Sprint(crc32.ChecksumIEEE([]byte(id))) }

// hasRole is true of any role in an account that is in no organization.
func (s *State) hasRole(account, role string) bool {
	i := slices.IndexFunc(s.Members, func(m Member) bool { return m.ID == account })
	return i < 0 || s.Members[i].Role == role
}

// members returns a driver's members that are directly in a parent, or all of them for "".
func (s *State) members(driver, parent string, describe func(Member) object) []object {
	members := []object{}
	for _, m := range s.Members {
		if m.Driver == driver && cmp.Or(parent, m.Parent) == m.Parent {
			m.State = cmp.Or(m.State, "ACTIVE")
			members = append(members, describe(m))
		}
	}
	return members
}

func (s *State) units(parent, key string) []object {
	units := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.Units)) {
		if s.Units[id] == parent {
			units = append(units, object{key: id})
		}
	}
	return units
}

func (s *State) organizationsCall(action string, in call, fault *Fault) (object, *Fault) {
	const pageSize = "20"
	key := "Accounts"
	all := s.members("ec2", in.ParentID, func(m Member) object { return object{"Id": m.ID, "Name": m.Name, "State": m.State} })
	switch {
	case strings.HasPrefix(in.ParentID, "ou-") && s.Units[in.ParentID] == "":
		return nil, refusal("ParentNotFoundException")
	case action == "ListOrganizationalUnitsForParent":
		key = "OrganizationalUnits"
		all = s.units(in.ParentID, "Id")
	case action != "ListAccounts" && action != "ListAccountsForParent":
		return nil, refusal("UnknownOperationException")
	}
	page, next := cut(parseCursor(in.NextToken), s, all, pageSize, fault)
	if next == "" {
		return object{key: page}, fault
	}
	return object{key: page, "NextToken": next}, fault
}

func listProjects(s *State, request Request, r *http.Request, fault *Fault) any {
	page, next := cut(parseCursor(r.FormValue("pageToken")), s, s.members("gce", request.Filter, func(m Member) object {
		return object{"name": "projects/" + ProjectNumber(m.ID), "projectId": m.ID, "displayName": m.Name, "state": m.State}
	}), "100", fault)
	return object{"projects": page, "nextPageToken": next}
}

func listFolders(s *State, request Request, r *http.Request, fault *Fault) any {
	page, next := cut(parseCursor(r.FormValue("pageToken")), s, s.units(request.Filter, "name"), "100", fault)
	return object{"folders": page, "nextPageToken": next}
}

// testPermissions grants all that is asked, or with Empty none.
func testPermissions(_ *State, _ Request, r *http.Request, fault *Fault) any {
	var asked struct{ Permissions []string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil || fault.Empty {
		return object{}
	}
	return object{"permissions": asked.Permissions}
}
