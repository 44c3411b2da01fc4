package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// TestRealAPIServer runs the tests of testdata/cluster inside the demo.
func TestRealAPIServer(t *testing.T) {
	t.Parallel()
	const advice = "run: micromamba create -p DIR -c conda-forge kubernetes-server etcd, and add DIR/bin to PATH"
	etcd, apiServer := need(t, "etcd", advice), need(t, "kube-apiserver", advice)
	demo := builtDemo(t)
	env := startCluster(t, etcd, apiServer)

	t.Run("leader changes", func(t *testing.T) {
		demo.wantMended(t, "TestLeaderChanges", "every term leaked goroutines and a watch", env...)
	})
	t.Run("late resource", func(t *testing.T) {
		demo.wantMended(t, "TestLateResource", "the process exited", env...)
	})
}

// startCluster starts the servers on loopback, and returns the environment that leads to them.
func startCluster(t *testing.T, etcd, apiServer string) (env []string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	token := rand.Text()
	dir := tree{
		"key.pem":    string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})),
		"token":      token,
		"tokens.csv": token + ",admin,admin,system:masters\n",
	}.unpack(t)

	ports := freePorts(t, 3)
	store, peer, server := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], "https://127.0.0.1:"+ports[2]
	startServer(t, dir, etcd, "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	startServer(t, dir, apiServer, "--etcd-servers="+store, "--bind-address=127.0.0.1", "--secure-port="+ports[2],
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--cert-dir=.", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-account-issuer="+server,
		"--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem")

	caFile := filepath.Join(dir, "apiserver.crt")
	for deadline := time.Now().Add(2 * time.Minute); !isReady(t, server, caFile, token); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the API server did not become ready")
		}
	}
	return []string{"DEMO_SERVER=" + server, "DEMO_CA_FILE=" + caFile, "DEMO_TOKEN_FILE=" + filepath.Join(dir, "token")}
}

func freePorts(t *testing.T, n int) []string {
	t.Helper()
	ports := make([]string, n)
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { must(t, listener.Close()) }() // held until all are chosen, so that they differ
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// startServer runs a program until the test ends, and shows the end of its log if the test fails.
func startServer(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, filepath.Base(program)+".log"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context killed it
		must(t, log.Close())
		if text, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			t.Logf("%s:\n%s", program, text[max(0, len(text)-2000):])
		}
	})
}

func isReady(t *testing.T, server, caFile, token string) bool {
	t.Helper()
	authorities := x509.NewCertPool()
	if text, err := os.ReadFile(caFile); err != nil || !authorities.AppendCertsFromPEM(text) {
		return false
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server+"/readyz", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: authorities}, DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	must(t, response.Body.Close())
	return response.StatusCode == http.StatusOK
}
