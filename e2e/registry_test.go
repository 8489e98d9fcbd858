package e2e

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// serveRegistry speaks the module registry protocol for DIR/NAMESPACE/NAME/SYSTEM/VERSION.tar.gz,
// each of which holds its module in a directory named by the version. Only TOKEN may list and locate them.
func serveRegistry(ts *testscript.TestScript, args []string) {
	dir, token := ts.MkAbs(args[0]), args[1]
	mux := http.NewServeMux()
	mux.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(dir))))
	mux.HandleFunc("GET /.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"modules.v1": "/api/modules/"}`))
	})
	handle := func(ending string, answer func(w http.ResponseWriter, r *http.Request, module string)) {
		mux.HandleFunc("GET /api/modules/{namespace}/{name}/{system}/"+ending, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			answer(w, r, r.PathValue("namespace")+"/"+r.PathValue("name")+"/"+r.PathValue("system"))
		})
	}
	handle("versions", func(w http.ResponseWriter, _ *http.Request, module string) {
		listVersions(w, filepath.Join(dir, module))
	})
	handle("{version}/download", func(w http.ResponseWriter, r *http.Request, module string) {
		version := r.PathValue("version")
		w.Header().Set("X-Terraform-Get", "/files/"+module+"/"+version+".tar.gz//"+version+"?archive=tar.gz")
		w.WriteHeader(http.StatusNoContent)
	})
	server := httptest.NewTLSServer(mux)
	ts.Defer(server.Close)
	certificate := ts.MkAbs("registry.pem")
	ts.Check(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	ts.Setenv("SSL_CERT_FILE", certificate)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())
}

func listVersions(w http.ResponseWriter, dir string) {
	archives, err := os.ReadDir(dir)
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	var versions []map[string]string
	for _, archive := range archives {
		versions = append(versions, map[string]string{"version": strings.TrimSuffix(archive.Name(), ".tar.gz")})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string][]map[string][]map[string]string{"modules": {{"versions": versions}}})
}
