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

// One URL serves every account and region, so both are read from the signature's scope.
var credentialScope = regexp.MustCompile(`Credential=(?:ROLE(\d+))?[^/]*/\d+/([^/]+)/`)

func (c *Cloud) serveAWS(w http.ResponseWriter, r *http.Request) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		awsError(w, "", &Fault{Status: http.StatusUnauthorized, Code: "AuthFailure"})
		return
	}
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		c.serveAWSJSON(w, r, Request{Action: action, Account: cmp.Or(scope[1], DefaultAccount), Place: scope[2]})
		return
	}
	action := r.FormValue("Action")
	at := parseCursor(r.FormValue("NextToken"))
	filters := readEC2Filters(r)
	request := Request{Action: action, Account: cmp.Or(scope[1], DefaultAccount), Place: scope[2], Page: at.page, Filter: filters.String()}
	if action == "AssumeRole" {
		request.Account = strings.Split(r.FormValue("RoleArn")+":::::", ":")[4]
		request.Filter = r.FormValue("ExternalId")
		_, role, _ := strings.Cut(r.FormValue("RoleArn"), ":role/")
		if !c.current().hasRole(request.Account, role) {
			c.admit(r, request)
			awsError(w, action, &Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "Not authorized to assume " + r.FormValue("RoleArn")})
			return
		}
	}
	s, fault := c.admit(r, request)
	if fault.Status != 0 {
		awsError(w, action, fault)
		return
	}
	var reply any
	switch action {
	case "DescribeInstances":
		id := r.FormValue("InstanceId.1")
		passes, err := filters.test()
		if err != nil {
			awsError(w, action, &Fault{Status: http.StatusBadRequest, Code: "InvalidParameterValue", Message: err.Error()})
			return
		}
		request.Filter += id
		page, next := cut(at, s, c.view(s, request, func(in *Instance) bool {
			return in.Driver == "ec2" && in.Account == request.Account && in.Region == request.Place && cmp.Or(id, in.ID) == in.ID && passes(in)
		}), r.FormValue("MaxResults"), fault)
		reply = describeInstances(page, next)
	case "DescribeRegions":
		reply = describeRegions(s)
	case "DescribeImages":
		reply = describeImages(s, filters["image-id"])
	case "GetConsoleOutput":
		reply = consoleOutput(s, r.FormValue("InstanceId"))
	case "AssumeRole":
		reply = assumeRole(request.Account)
	case "GetCallerIdentity":
		reply = callerIdentity(request.Account)
	case "DescribeInstanceConnectEndpoints":
		reply = c.describeEndpoints(strings.Join(filters["vpc-id"], ","))
	default:
		awsError(w, action, &Fault{Status: http.StatusBadRequest, Code: "InvalidAction"})
		return
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "    ")
	_ = encoder.EncodeElement(reply, xml.StartElement{Name: xml.Name{Local: action + "Response"}})
}

// A call holds the fields of every JSON request that the sandbox knows.
type call struct {
	InstanceID, InstanceOSUser, SSHPublicKey string
	ParentID, NextToken                      string
	Target, DocumentName, SessionID          string
	Parameters                               map[string][]string
}

func (c *Cloud) serveAWSJSON(w http.ResponseWriter, r *http.Request, request Request) {
	var in call
	_ = json.NewDecoder(r.Body).Decode(&in) // a missing field fails below
	request.Page = parseCursor(in.NextToken).page
	request.Filter = in.ParentID + in.Target + in.SessionID
	s, fault := c.admit(r, request)
	var reply object
	switch {
	case fault.Status != 0:
	case request.Action == "SendSSHPublicKey":
		if s.Pushed != nil {
			s.Pushed(in.InstanceID, in.InstanceOSUser, in.SSHPublicKey)
		}
		reply = object{"RequestId": "sandbox", "Success": true}
	case strings.HasSuffix(request.Action, "Session"):
		reply, fault = c.sessionCall(s, request, in)
	default:
		reply, fault = s.organizationsCall(request.Action, in, fault)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if reply == nil {
		w.WriteHeader(fault.Status)
		reply = object{"__type": fault.Code, "Message": fault.message()}
	}
	if fault != nil && fault.Body != "" {
		fmt.Fprint(w, fault.Body)
		return
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func refusal(code string) *Fault { return &Fault{Status: http.StatusBadRequest, Code: code} }

func awsError(w http.ResponseWriter, action string, f *Fault) {
	if f.Status == http.StatusOK {
		w.Header().Set("X-Amzn-Requestid", "sandbox")
	}
	w.WriteHeader(f.Status)
	detail := "<Error><Code>" + f.Code + "</Code><Message>" + f.message() + "</Message></Error>"
	switch {
	case f.Body != "":
		fmt.Fprint(w, f.Body)
	case action == "AssumeRole", action == "GetCallerIdentity":
		fmt.Fprint(w, "<ErrorResponse>"+detail+"</ErrorResponse>")
	default:
		fmt.Fprint(w, "<Response><Errors>"+detail+"</Errors><RequestID>sandbox</RequestID></Response>")
	}
}
