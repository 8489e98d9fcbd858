package api

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

func fileRoutes() []mountable {
	return []mountable{MissingFiles, PostFiles, GetFile, GetLatestRevision, GetRevision}
}

// Numbered is the input of [GetRevision].
type Numbered struct {
	ID int64 `path:"id"`
}

// The routes by which the command line sends a blueprint's files, and reads those of one that it imports.
var (
	MissingFiles = Route[With[[]string], []string]{
		Pattern: "POST /files/missing", Role: access.Operator, Summary: "Find which of some SHA-256 digests the store lacks", MaxBytes: access.LargeBody,
		serve: func(c Call, in With[[]string]) ([]string, error) {
			missing, err := c.Engine.Store().MissingBlobs(in.Body)
			return append([]string{}, missing...), err
		},
	}
	PostFiles = Route[With[[][]byte], None]{
		Pattern: "POST /files", Role: access.Operator, Summary: "Store the contents of a blueprint's files", MaxBytes: access.LargeBody, serve: postFiles,
	}
	GetFile = Route[Named, []byte]{
		Pattern: "GET /files/{id}", Role: access.Operator, Summary: "Get a stored file by its digest", Produces: "application/octet-stream",
		serve: func(c Call, in Named) ([]byte, error) { return c.Engine.Store().Blob(in.ID) },
	}
	GetLatestRevision = Route[Named, store.Blueprint]{
		Pattern: "GET /files/blueprints/{id}", Role: access.Operator, Summary: "Find a blueprint's latest revision",
		serve: func(c Call, in Named) (store.Blueprint, error) { return c.Engine.Store().Blueprint(in.ID) },
	}
	GetRevision = Route[Numbered, store.Revision]{
		Pattern: "GET /files/revisions/{id}", Role: access.Operator, Summary: "Find the files and imports of a revision",
		serve: func(c Call, in Numbered) (store.Revision, error) { return c.Engine.Store().Revision(in.ID) },
	}
)

func postFiles(c Call, in With[[][]byte]) (None, error) {
	contents := map[string][]byte{}
	for _, content := range in.Body {
		sum := sha256.Sum256(content)
		contents[hex.EncodeToString(sum[:])] = content
	}
	return None{}, c.Engine.Store().PutBlobs(slices.Sorted(maps.Keys(contents)), func(digest string) ([]byte, error) { return contents[digest], nil })
}
