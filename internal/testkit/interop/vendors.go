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

// StartTLSCloud serves a sandbox cloud over TLS, and returns the environment variables that make roster and the
// vendors' programs trust it. It listens on port 443 of a loopback address, because the AWS CLI cannot dial an Instance
// Connect Endpoint on any other port.
func StartTLSCloud(t T) (*sandbox.Cloud, []string) {
	address := net.IPv4(127, 44, byte(mathrand.IntN(250)), byte(1+mathrand.IntN(250)))
	listener, err := net.Listen("tcp", net.JoinHostPort(address.String(), "443"))
	if err != nil {
		failMissing(t, "to listen on port 443 of loopback: "+err.Error())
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
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "sandbox"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
		SubjectKeyId:          []byte{1},
	}
	file := filepath.Join(tempDir(t), "ca.pem")
	check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certify(ca, ca)}), 0o644))
	leaf := certify(&x509.Certificate{
		Subject:     pkix.Name{CommonName: address.String()},
		IPAddresses: []net.IP{address},
	}, ca)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}}}
	cloud := sandbox.ServeCloud(tls.NewListener(listener, config), "https")
	t.Cleanup(cloud.Close)
	proxy := httptest.NewServer(singleAddressProxy(cloud.Address()))
	t.Cleanup(proxy.Close)
	return cloud, []string{
		"SSL_CERT_FILE=" + file, "AWS_CA_BUNDLE=" + file, "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE=" + file,
		"HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "NO_PROXY=" + address.String(),
	}
}

// singleAddressProxy is an HTTP proxy that refuses every address but one, so that no program reaches the internet.
// It cannot just be a closed port, because gcloud's tunnel ignores NO_PROXY.
func singleAddressProxy(address string) http.HandlerFunc {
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

// VendorPrograms returns environment variables that put the AWS CLI, its plugin and gcloud on the PATH, and keep them
// from contacting anything but the cloud that they are given.
func VendorPrograms(t T) []string {
	Tool(t, "aws", "session-manager-plugin")
	awsDir := filepath.Dir(Tool(t, "aws", "aws"))
	gcloudDir := filepath.Dir(Tool(t, "gcloud", "gcloud"))
	return []string{
		"PATH=" + awsDir + ":" + gcloudDir + ":" + os.Getenv("PATH"),
		"CLOUDSDK_PYTHON=" + Tool(t, "gcloud", "python3"),
		"CLOUDSDK_CONFIG=" + tempDir(t),
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
	}
}
