package client

import (
	"context"
	"errors"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/store"
)

// batchBytes is about how much content goes in one request.
const batchBytes = 8 << 20

// files is the server's store of content, to which only what it lacks is sent.
type files struct{ client *Client }

func (f files) PutBlobs(digests []string, read func(digest string) ([]byte, error)) error {
	missing, err := call(f.client, api.MissingFiles, api.With[[]string]{Body: digests})
	if err != nil {
		return err
	}
	var batch [][]byte
	size := 0
	for at, digest := range missing {
		content, err := read(digest)
		if err != nil {
			return err
		}
		if batch, size = append(batch, content), size+len(content); size >= batchBytes || at == len(missing)-1 {
			if err := perform(f.client, api.PostFiles, api.With[[][]byte]{Body: batch}); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return nil
}

func (f files) Blob(digest string) ([]byte, error) { return call(f.client, api.GetFile, named(digest)) }

func (f files) Blueprint(id string) (store.Blueprint, error) {
	return call(f.client, api.GetLatestRevision, named(id))
}

func (f files) Revision(id int64) (store.Revision, error) {
	return call(f.client, api.GetRevision, api.Numbered{ID: id})
}

// Library returns the server's blueprints, for one on this machine to import.
func (c *Client) Library() deploy.Library { return files{c} }

// pack sends the blueprint at an address, and makes the address one for the server.
func (c *Client) pack(ctx context.Context, at *deploy.Address) (err error) {
	*at, err = at.Pack(ctx, c.config.Local.Fetcher, files{c})
	// The server's refusal says all; that it came while files were being sent does not matter.
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		return fault
	}
	return err
}

func (c *Client) packTarget(ctx context.Context, target *engine.Target) error {
	if target.Earlier != nil {
		target.Earlier = new(*target.Earlier)
		if err := c.pack(ctx, &target.Earlier.Address); err != nil {
			return err
		}
	}
	return c.pack(ctx, &target.Address)
}
