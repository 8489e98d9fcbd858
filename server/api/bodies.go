package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/terrace/terrace/engine"
)

func writeBody(w io.Writer, body any) error {
	if page, ok := body.(interface{ writeTo(io.Writer) error }); ok {
		return page.writeTo(w)
	}
	return huma.DefaultJSONFormat.Marshal(w, body)
}

// readBody refuses a field that it does not know: an apply that passed over "dry_run", or a
// misspelt "node_ids", would do far more than was meant. Only the bodies that are Cloudify's
// may have more, since its clients send fields that mean nothing here.
func readBody(data []byte, into any) error {
	if isCloudifys(into) {
		return json.Unmarshal(data, into)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil || !decoder.More() {
		return err
	}
	return errors.New("there is more after the JSON value")
}

func isCloudifys(body any) bool {
	switch body.(type) {
	case *Definition, *Updating, *Starting, *Acting, *SecretValue, *engine.RuntimeEdit, *engine.ScheduleChange:
		return true
	}
	return false
}
