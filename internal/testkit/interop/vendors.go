package interop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// StartTLSCloud serves a sandbox cloud over TLS, and returns the variables that make roster and the vendors' programs
// trust it. It takes port 443 of an address on loopback, since the AWS CLI dials an Instance Connect Endpoint on no
// other.
func StartTLSCloud(t T) (*sandbox.Cloud, []string) {
	address := net.IPv4(127, 44, byte(mathrand.IntN(250)), byte(1+mathrand.IntN(250)))
	listener, err := net.Listen("tcp", net.JoinHostPort(address.String(), "443"))
	if err != nil {
		missing(t, "to listen on port 443 of loopback: "+err.Error())
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	certify := func(c, parent *x509.Certificate) []byte {
		c.NotBefore = time.Now().Add(-time.Hour)
		c.NotAfter = time.Now().Add(24 * time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, c, parent, key.Public(), key)
		check(t, err)
		return der
	}
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "sandbox"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte{1}}
	file := filepath.Join(tempDir(t), "ca.pem")
	check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certify(ca, ca)}), 0o644))
	leaf := certify(&x509.Certificate{Subject: pkix.Name{CommonName: address.String()}, IPAddresses: []net.IP{address}}, ca)
	cloud := sandbox.ServeCloud(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}}}), "https")
	t.Cleanup(cloud.Close)
	proxy := httptest.NewServer(onlyTo(cloud.Address()))
	t.Cleanup(proxy.Close)
	return cloud, []string{
		"SSL_CERT_FILE=" + file, "AWS_CA_BUNDLE=" + file, "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE=" + file,
		"HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "NO_PROXY=" + address.String(),
	}
}

// onlyTo is an HTTP proxy that refuses every address but one, so that no program can call home.
// It cannot just be a closed port, because gcloud's tunnel takes no notice of NO_PROXY.
func onlyTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != address {
			http.Error(w, "only the sandbox may be reached", http.StatusForbidden)
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}

// VendorPrograms returns the variables with which the AWS CLI, its plugin and
// gcloud are found, and ask nobody but the cloud that they are given.
func VendorPrograms(t T) []string {
	Tool(t, "aws", "session-manager-plugin")
	return []string{
		"PATH=" + filepath.Dir(Tool(t, "aws", "aws")) + ":" + filepath.Dir(Tool(t, "gcloud", "gcloud")) + ":" + os.Getenv("PATH"),
		"CLOUDSDK_PYTHON=" + Tool(t, "gcloud", "python3"), "CLOUDSDK_CONFIG=" + tempDir(t), "CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
	}
}
