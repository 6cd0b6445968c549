package interop

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Each server here has one empty bucket of this name. MinIO takes only this key.
const (
	BucketName      = "ops-bucket"
	AccessKeyID     = "test"
	SecretAccessKey = "test-secret"
)

// StartMinIO starts MinIO, and returns its URL.
func StartMinIO(t T) string {
	program := Tool(t, "minio", "minio")
	dir := tempDir(t)
	check(t, os.MkdirAll(filepath.Join(dir, "data", BucketName), 0o700))
	address := fmt.Sprint("127.0.0.1:", freePort(t))
	cmd := exec.Command(program, "server", "--address", address, filepath.Join(dir, "data"))
	cmd.Env = []string{
		"HOME=" + dir,
		"MINIO_ROOT_USER=" + AccessKeyID,
		"MINIO_ROOT_PASSWORD=" + SecretAccessKey,
		"MINIO_BROWSER=off",
		"MINIO_UPDATE=off",
		"MINIO_CI_CD=on", // or it refuses a folder on the root file system
	}
	url := "http://" + address
	// An anonymous request is denied once the server is ready.
	serve(t, cmd, filepath.Join(dir, "log"), func() bool { return send("GET", url+"/"+BucketName, "") == http.StatusForbidden })
	return url
}

// StartFakeGCS starts an emulator of Cloud Storage, and returns its URL.
func StartFakeGCS(t T) string {
	program := Tool(t, "fake-gcs-server-1.56.1", "fake-gcs-server")
	dir := tempDir(t)
	port := strconv.Itoa(freePort(t))
	cmd := exec.Command(program, "-backend", "memory", "-scheme", "http", "-host", "127.0.0.1", "-port", port, "-data", "")
	cmd.Env = []string{"HOME=" + dir, "GCE_METADATA_HOST=127.0.0.1:9"}
	url := "http://127.0.0.1:" + port
	serve(t, cmd, filepath.Join(dir, "log"), func() bool {
		return send("POST", url+"/storage/v1/b", `{"name":"`+BucketName+`"}`) == http.StatusOK
	})
	return url
}

// CreateBucket creates the bucket in the emulator's S3.
func (m *Moto) CreateBucket() {
	if status := send("PUT", m.URL+"/"+BucketName, ""); status != http.StatusOK {
		m.t.Fatal("moto: creating a bucket gave HTTP ", status)
	}
}

// send returns the status of a request, or 0.
func send(method, url, body string) int {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}
