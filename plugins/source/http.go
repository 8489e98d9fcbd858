package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	getter "github.com/hashicorp/go-getter/v2"
)

// stallLimit is how long a server may send nothing. A download that moves has no time limit.
const stallLimit = 2 * time.Minute

// download saves an http or https address as the file name.
func (f Fetcher) download(ctx context.Context, a address, name string, limit int64) error {
	target, err := url.Parse(a.place)
	if err != nil {
		return err
	}
	target.RawQuery = a.query
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("the server sent nothing for %v", stallLimit)) })
	defer watchdog.Stop()

	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A checksum is that of the file as it is published.
	transport.DisableCompression = true
	if f.Certificates != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(f.Certificates)) {
			return errors.New("the certificate to trust is not in PEM format")
		}
	}
	defer transport.CloseIdleConnections()
	client := getter.Client{Getters: []getter.Getter{exactGetter{target: target, HttpGetter: &getter.HttpGetter{
		Client: &http.Client{Transport: guard{transport, limit, watchdog}},
		Header: authorization(a.login), Netrc: a.login == nil,
		DoNotCheckHeadFirst: true, XTerraformGetDisabled: true,
	}}}}
	_, err = client.Get(ctx, &getter.Request{Src: target.Scheme + "://" + target.Host, Dst: name, GetMode: getter.ModeFile})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The outer error quotes the URL, tokens and all.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func authorization(login *url.Userinfo) http.Header {
	if login == nil {
		return nil
	}
	password, _ := login.Password()
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password))}}
}

// exactGetter asks for a URL as it was written. The client would re-encode the
// query, which breaks a signature, and would read meaning into the path.
type exactGetter struct {
	*getter.HttpGetter
	target *url.URL
}

func (g exactGetter) GetFile(ctx context.Context, request *getter.Request) error {
	*request.URL() = *g.target
	return g.HttpGetter.GetFile(ctx, request)
}

// guard gives failures their reasons, and refuses a large download where the getter would cut it short.
type guard struct {
	transport http.RoundTripper
	limit     int64
	watchdog  *time.Timer
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if redirect := request.Response; redirect != nil {
		if redirect.Request.URL.Scheme == "https" && request.URL.Scheme != "https" {
			return nil, errors.New("the server redirects from https to http, where the login and the file would be unprotected")
		}
		// The client would pass on the last URL, with any token in its query.
		request = request.Clone(request.Context())
		request.Header.Del("Referer")
	}
	response, err := g.transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusBadRequest:
		err = statusError(response.StatusCode)
	case response.ContentLength > g.limit:
		err = tooLarge("it", g.limit)
	default:
		response.Body = &guardedBody{ReadCloser: response.Body, guard: g}
		return response, nil
	}
	response.Body.Close()
	return nil, err
}

type guardedBody struct {
	io.ReadCloser
	guard
	size int64
}

func (b *guardedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.watchdog.Reset(stallLimit)
	if b.size += int64(n); b.size > b.limit {
		return n, tooLarge("it", b.limit)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the download was cut short: %w", err)
	}
	return n, err
}

type statusError int

func (e statusError) Error() string {
	message := fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
	if e == http.StatusUnauthorized || e == http.StatusForbidden {
		message += "; check the username and password"
	}
	return message
}

func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && (e == http.StatusNotFound || e == http.StatusGone)
}

// parseChecksum reads TYPE:HEX or bare HEX. It returns nil for no text.
func parseChecksum(ctx context.Context, text string) (*getter.FileChecksum, error) {
	if strings.HasPrefix(text, "file:") {
		return nil, errors.New("a checksum cannot come from a file; write it as checksum=sha256:HEX")
	}
	return new(getter.Client).GetChecksum(ctx, &getter.Request{Src: "?checksum=" + url.QueryEscape(text)})
}

func verify(checksum *getter.FileChecksum, name string) error {
	if checksum == nil {
		return nil
	}
	err := checksum.Checksum(name)
	if wrong, ok := errors.AsType[*getter.ChecksumError](err); ok {
		return fmt.Errorf("its %s checksum is %x, not the expected %x", checksum.Type, wrong.Actual, wrong.Expected)
	}
	return err
}
