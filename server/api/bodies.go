package api

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/terrace/terrace/engine"
)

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
