package sandbox

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// RoleSecret is the secret key of every assumed role.
const RoleSecret = "sandbox-role-secret"

// credentialScope captures the account and the region from a request's signature, because one URL serves them all.
// The access key of an assumed role is "ROLE" followed by the account's id.
var credentialScope = regexp.MustCompile(`Credential=(?:ROLE(\d+))?[^/]*/\d+/([^/]+)/`)

// serveAWS serves every AWS API. The older ones use form-encoded requests and XML replies, and the others use JSON.
func (c *Cloud) serveAWS(w http.ResponseWriter, r *http.Request) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		writeAWSError(w, r, &Fault{Status: http.StatusUnauthorized, Code: "AuthFailure"})
		return
	}
	request := Request{Account: cmp.Or(scope[1], DefaultAccount), Place: scope[2]}
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		request.Action = action
		c.serveAWSJSON(w, r, request)
		return
	}
	if isBalancingCall(r) {
		c.serveBalancing(w, r, request)
		return
	}
	action := r.FormValue("Action")
	position := parseCursor(r.FormValue("NextToken"))
	filters := readEC2Filters(r)
	request.Action = action
	request.Page = position.page
	request.Filter = filters.String()
	if action == "AssumeRole" {
		roleARN := r.FormValue("RoleArn")
		account, role := parseRoleARN(roleARN)
		request.Account = account
		request.Filter = r.FormValue("ExternalId")
		request.SessionName = r.FormValue("RoleSessionName")
		if !c.currentState().hasRole(account, role) || !c.useMFACode(r) {
			c.BeginRequest(r, request)
			writeAWSError(w, r, &Fault{
				Status:  http.StatusForbidden,
				Code:    "AccessDenied",
				Message: "Not authorized to assume " + roleARN,
			})
			return
		}
	}
	s, fault := c.BeginRequest(r, request)
	if fault.Status != 0 {
		writeAWSError(w, r, fault)
		return
	}
	var reply any
	switch action {
	case "DescribeInstances":
		id := r.FormValue("InstanceId.1")
		matches, err := filters.matcher()
		if err != nil {
			writeAWSError(w, r, &Fault{
				Status:  http.StatusBadRequest,
				Code:    "InvalidParameterValue",
				Message: err.Error(),
			})
			return
		}
		request.Filter += id
		instances := c.selectInstances(s, request, func(in *Instance) bool {
			inScope := in.Driver == "ec2" && in.Account == request.Account && in.Region == request.Place
			return inScope && (id == "" || in.ID == id) && matches(in)
		})
		page, next := paginate(position, s, instances, r.FormValue("MaxResults"), fault)
		reply = describeInstances(page, next)
	case "DescribeRegions":
		reply = describeRegions(s)
	case "DescribeImages":
		reply = describeImages(s, filters["image-id"])
	case "GetConsoleOutput":
		reply = consoleOutput(s, r.FormValue("InstanceId"))
	case "AssumeRole":
		reply = assumeRole(s, request.Account)
	case "GetCallerIdentity":
		reply = callerIdentity(request.Account)
	case "DescribeInstanceConnectEndpoints":
		reply = c.describeEndpoints(strings.Join(filters["vpc-id"], ","))
	default:
		writeAWSError(w, r, BadRequest("InvalidAction"))
		return
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "    ")
	_ = encoder.EncodeElement(reply, xml.StartElement{Name: xml.Name{Local: action + "Response"}})
}

// parseRoleARN splits arn:aws:iam::ACCOUNT:role/NAME. It returns "" for a part that is missing.
func parseRoleARN(arn string) (account, name string) {
	if fields := strings.Split(arn, ":"); len(fields) > 4 {
		account = fields[4]
	}
	_, name, _ = strings.Cut(arn, ":role/")
	return account, name
}

// A JSONRequest holds the fields of every JSON request that the sandbox supports.
type JSONRequest struct {
	InstanceID, InstanceOSUser, SSHPublicKey string
	ParentID, NextToken                      string
	Target, DocumentName, SessionID          string
	Parameters                               map[string][]string
}

// An ActionHandler answers one action of an AWS API that uses JSON. It returns a reply or a fault.
type ActionHandler func(*State, Request, JSONRequest) (Object, *Fault)

// HandleAction adds an action to the AWS APIs that use JSON.
func (c *Cloud) HandleAction(action string, handler ActionHandler) { c.actions.Store(action, handler) }

func (c *Cloud) serveAWSJSON(w http.ResponseWriter, r *http.Request, request Request) {
	var in JSONRequest
	_ = json.NewDecoder(r.Body).Decode(&in) // a missing field fails below
	request.Page = parseCursor(in.NextToken).page
	request.Filter = in.ParentID + in.Target + in.SessionID
	s, fault := c.BeginRequest(r, request)
	added, isAdded := c.actions.Load(request.Action)
	var reply Object
	switch {
	case fault.Status != 0:
	case request.Action == "SendSSHPublicKey":
		if s.Pushed != nil {
			s.Pushed(in.InstanceID, in.InstanceOSUser, in.SSHPublicKey)
		}
		reply = Object{"RequestId": "sandbox", "Success": true}
	case isAdded:
		reply, fault = added.(ActionHandler)(s, request, in)
	default:
		reply, fault = s.handleOrganizationsCall(request.Action, in, fault)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if reply == nil {
		w.WriteHeader(fault.Status)
		reply = Object{"__type": fault.Code, "Message": fault.Text()}
	}
	if fault != nil && fault.Body != "" {
		fmt.Fprint(w, fault.Body)
		return
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// BadRequest returns an HTTP 400 with an error code.
func BadRequest(code string) *Fault { return &Fault{Status: http.StatusBadRequest, Code: code} }

func writeAWSError(w http.ResponseWriter, r *http.Request, f *Fault) {
	action := r.FormValue("Action")
	if f.Status == http.StatusOK {
		w.Header().Set("X-Amzn-Requestid", "sandbox")
	}
	w.WriteHeader(f.Status)
	detail := "<Error><Code>" + f.Code + "</Code><Message>" + f.Text() + "</Message></Error>"
	switch {
	case f.Body != "":
		fmt.Fprint(w, f.Body)
	case action == "AssumeRole", action == "GetCallerIdentity", isBalancingCall(r):
		fmt.Fprint(w, "<ErrorResponse>"+detail+"</ErrorResponse>")
	default:
		fmt.Fprint(w, "<Response><Errors>"+detail+"</Errors><RequestID>sandbox</RequestID></Response>")
	}
}
