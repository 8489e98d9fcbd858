package console

import (
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	// The store is the only thing that other servers and plain commands share with this one, so it is polled.
	pulseInterval = 400 * time.Millisecond
	// quietLimit keeps a proxy from closing a stream that has nothing to say.
	quietLimit = 20 * time.Second
)

func (v *visit) takePulse(deploymentID string) (string, error) {
	pulse, err := v.Engine.Store().Pulse(deploymentID)
	short := fnv.New64a()
	_, _ = io.WriteString(short, pulse) // a hash never fails
	return fmt.Sprintf("%x", short.Sum64()), err
}

// follow makes the page keep itself current with one deployment, or with all for "".
// It comes before the page's readings, so that no change falls between them and the stream.
func (v *visit) follow(deploymentID string) (err error) {
	v.stream = "/pulse?deployment=" + url.QueryEscape(deploymentID)
	v.pulse, err = v.takePulse(deploymentID)
	return err
}

// pulses sends a server-sent event whenever the pulse changes. The events carry nothing else.
func (v *visit) pulses() error {
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	var last string
	var sent time.Time
	for ticks := time.Tick(pulseInterval); ; {
		// While the store cannot be read the pulse is that of nothing, and the page finds out for itself.
		if pulse, _ := v.takePulse(v.r.FormValue("deployment")); pulse != last || time.Since(sent) > quietLimit {
			last, sent = pulse, time.Now()
			fmt.Fprintf(v.w, "data: %s\n\n", pulse)
			_ = http.NewResponseController(v.w).Flush() // a lost connection ends the request's context
		}
		select {
		case <-v.r.Context().Done():
			return nil
		case <-ticks:
		}
	}
}
