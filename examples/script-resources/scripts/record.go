// Command record keeps the record $NAME. Its argument is the HTTP method, and what it prints is the resource's result.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	if err := send(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func send(method string) error {
	body, err := json.Marshal(map[string]string{"address": os.Getenv("ADDRESS")})
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, os.Getenv("SERVICE")+"/records/"+os.Getenv("NAME"), bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusNotFound && method == http.MethodGet:
		return nil // printing nothing means "gone"
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("the service answered %s", reply.Status)
	}
	_, err = io.Copy(os.Stdout, reply.Body)
	return err
}
