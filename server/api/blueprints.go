package api

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/access"
)

func blueprintRoutes() []mountable {
	return []mountable{ListBlueprints, GetBlueprint, ListBlueprintInputs, PutBlueprint, PostBlueprint, DeleteBlueprint}
}

// With is the input of a route that takes only a body.
type With[T any] struct{ Body T }

// NamedWith is the input of a route that takes an id and a body.
type NamedWith[T any] struct {
	Named
	Body T
}

// Archive is the input of [PutBlueprint].
type Archive struct {
	Named
	MainFile string `query:"application_file_name" doc:"The blueprint's file in the archive, if not blueprint.yaml."`
	URL      string `query:"blueprint_archive_url" doc:"Where the server is to fetch the archive, in place of a body."`
	RawBody  []byte
}

// Removal is the input of a route that deletes.
type Removal struct {
	Named
	Force bool `query:"force"`
}

// The routes of blueprints.
var (
	ListBlueprints = Route[Listing, Page[engine.Blueprint]]{
		Pattern: "GET /blueprints", Role: access.Viewer, Summary: "List the blueprints",
		serve: func(c Call, in Listing) (Page[engine.Blueprint], error) {
			items, err := c.Engine.Blueprints()
			return paged(c, in, items, err)
		},
	}
	GetBlueprint = Route[Named, engine.Blueprint]{
		Pattern: "GET /blueprints/{id}", Role: access.Viewer, Summary: "Get a blueprint",
		serve: func(c Call, in Named) (engine.Blueprint, error) { return c.Engine.Blueprint(in.ID) },
	}
	ListBlueprintInputs = Route[NamedListing, Page[engine.Parameter]]{
		Pattern: "GET /blueprints/{id}/inputs", Role: access.Viewer, Summary: "List a blueprint's inputs",
		serve: func(c Call, in NamedListing) (Page[engine.Parameter], error) {
			items, err := c.Engine.BlueprintInputs(in.ID)
			return paged(c, in, items, err)
		},
	}
	PutBlueprint = Route[Archive, engine.Blueprint]{
		Pattern: "PUT /blueprints/{id}", Role: access.Operator, Summary: "Upload a blueprint as a zip or tar archive",
		Status: http.StatusCreated, MaxBytes: access.LargeBody, OptionalBody: true, serve: putBlueprint,
	}
	PostBlueprint = Route[With[engine.Upload], engine.Blueprint]{
		Pattern: "POST /blueprints", Role: access.Operator, Summary: "Store a blueprint from an address, or from files already sent",
		Status: http.StatusCreated, MaxBytes: access.LargeBody,
		serve: func(c Call, in With[engine.Upload]) (engine.Blueprint, error) {
			return c.Engine.Upload(c.Request.Context(), in.Body)
		},
	}
	DeleteBlueprint = Route[Removal, None]{
		Pattern: "DELETE /blueprints/{id}", Role: access.Operator, Summary: "Delete a blueprint",
		serve: func(c Call, in Removal) (None, error) { return None{}, c.Engine.DeleteBlueprint(in.ID, in.Force) },
	}
)

func putBlueprint(c Call, in Archive) (_ engine.Blueprint, err error) {
	ctx, at := c.Request.Context(), deploy.Address{Path: in.URL, MainFile: in.MainFile}
	if (in.URL == "") == (len(in.RawBody) == 0) {
		return engine.Blueprint{}, errors.New("give either an archive as the body, or blueprint_archive_url")
	}
	if in.URL == "" {
		if at, err = c.Engine.Unpack(ctx, "blueprint"+archiveSuffix(in.RawBody), in.RawBody, in.MainFile); err != nil {
			return engine.Blueprint{}, err
		}
	}
	return c.Engine.Upload(ctx, engine.Upload{Address: at, ID: in.ID})
}

// archiveSuffix goes by the first bytes, because Cloudify's clients send neither a name nor a type.
func archiveSuffix(archive []byte) string {
	for start, suffix := range map[string]string{"PK\x03\x04": ".zip", "\x1f\x8b": ".tar.gz", "BZh": ".tar.bz2", "\xfd7zXZ": ".tar.xz"} {
		if bytes.HasPrefix(archive, []byte(start)) {
			return suffix
		}
	}
	return ".tar"
}
