package interop

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

const getContext = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_context"}}`

func TestTheProxyNeedsNoFolderAndWritesOnlyProtocolToStandardOutput(t *testing.T) {
	d, token, _ := deskWithMandate(t, desk.AssetTerms{Total: "1"})
	webProxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token went to HTTP_PROXY") }))
	defer webProxy.Close()
	unused := filepath.Join(t.TempDir(), "data")
	for _, c := range []struct {
		env          []string
		answer, logs string
	}{
		{[]string{"MANDATE_TOKEN=" + token, "HTTP_PROXY=" + webProxy.URL}, `"agent":"buyer"`, ""},
		{[]string{"MANDATE_TOKEN=" + token, "MANDATE_DATA=" + unused}, `"agent":"buyer"`, ""},
		{nil, "MANDATE_TOKEN is not set", "MANDATE_TOKEN is not set"},
	} {
		proxy := harness.Command(t.Context(), t, "mcp")
		proxy.Env = append(c.env, "MANDATE_URL="+d.URL) // and no HOME
		var stderr bytes.Buffer
		proxy.Stderr = &stderr
		in, err := proxy.StdinPipe()
		must(t, err)
		out, err := proxy.StdoutPipe()
		must(t, err)
		must(t, proxy.Start())
		replies := json.NewDecoder(out)
		var reply struct{ Result json.RawMessage }
		for _, message := range []string{
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`,
			getContext,
		} {
			_, err := in.Write([]byte(message + "\n"))
			must(t, err)
			must(t, replies.Decode(&reply))
		}
		must(t, in.Close())
		if replies.More() {
			t.Error("there is more than the replies on standard output")
		}
		must(t, proxy.Wait())
		if !strings.Contains(string(reply.Result), c.answer) || !strings.Contains(stderr.String(), c.logs) {
			t.Errorf("with %v it answered %s and logged %q", c.env, reply.Result, &stderr)
		}
	}
	if _, err := os.Stat(unused); err == nil {
		t.Error("the proxy made a data folder")
	}
}

func TestAnAgentsTokenOpensOnlyMCPAndOnlyForThisSite(t *testing.T) {
	d, token, _ := deskWithMandate(t, desk.AssetTerms{Total: "1"})
	for _, c := range []struct {
		path, host, origin string
		status             int
	}{
		{"/mcp", "", "", http.StatusOK},
		{"/mcp", "rebound.invalid", "", http.StatusForbidden},
		{"/mcp", "", "http://page.invalid", http.StatusForbidden},
		{"/api/v1/freeze", "", "", http.StatusUnauthorized},
	} {
		request, err := http.NewRequest(http.MethodPost, d.URL+c.path, strings.NewReader(getContext))
		must(t, err)
		request.Host = c.host
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		if response.Body.Close(); response.StatusCode != c.status {
			t.Errorf("%+v gave HTTP %d", c, response.StatusCode)
		}
	}
}
