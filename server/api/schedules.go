package api

import (
	"errors"
	"net/http"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func scheduleRoutes() []mountable {
	return []mountable{ListSchedules, GetSchedule, PutSchedule, PatchSchedule, DeleteSchedule, PutWatch}
}

// ScheduleListing narrows the list of schedules.
type ScheduleListing struct {
	ByDeployment
	Since    string `query:"_since" doc:"Only those that are to run at this time or later."`
	Until    string `query:"_until" doc:"Only those that are to run by this time."`
	Timezone string `query:"_timezone" doc:"The zone of those times; UTC by default."`
}

// NamedSchedule is the input of a route that takes one schedule.
type NamedSchedule struct {
	ID           string `path:"id" doc:"A deployment's drift watch is named watch."`
	DeploymentID string `query:"deployment_id"`
}

func onSchedule[T any](in NamedSchedule, do func(engine.ScheduleName) (T, error)) (none T, _ error) {
	if in.DeploymentID == "" {
		return none, errors.New("the parameter deployment_id is missing")
	}
	return do(engine.ScheduleName{DeploymentID: in.DeploymentID, ID: in.ID})
}

// ShownSchedule is the input of the route that reads a schedule.
type ShownSchedule struct {
	NamedSchedule
	Reveal
}

// ChangedSchedule is the input of the routes that write a schedule.
type ChangedSchedule struct {
	NamedSchedule
	Body engine.ScheduleChange
}

// The routes of schedules and drift watches.
var (
	ListSchedules = Route[ScheduleListing, Page[engine.Schedule]]{
		Pattern: "GET /execution-schedules", Role: access.Viewer, Summary: "List the schedules and drift watches",
		serve: func(c Call, in ScheduleListing) (Page[engine.Schedule], error) {
			items, err := c.Engine.Schedules(engine.ScheduleQuery{DeploymentID: in.DeploymentID, Since: in.Since, Until: in.Until, Timezone: in.Timezone})
			return paged(c, in, items, err)
		},
	}
	GetSchedule = Route[ShownSchedule, engine.Schedule]{
		Pattern: "GET /execution-schedules/{id}", Role: access.Viewer, Summary: "Get a schedule with its next occurrences",
		serve: func(c Call, in ShownSchedule) (engine.Schedule, error) {
			return onSchedule(in.NamedSchedule, func(name engine.ScheduleName) (engine.Schedule, error) {
				return revealing(c, in.Reveal, func(v engine.Visibility) (engine.Schedule, error) { return c.Engine.Schedule(name, v) })
			})
		},
	}
	PutSchedule    = writingSchedule(http.MethodPut, "Create a schedule", (*engine.Engine).CreateSchedule)
	PatchSchedule  = writingSchedule(http.MethodPatch, "Change, disable or enable a schedule", (*engine.Engine).UpdateSchedule)
	DeleteSchedule = Route[NamedSchedule, None]{
		Pattern: "DELETE /execution-schedules/{id}", Role: access.Operator, Summary: "Delete a schedule, or stop a drift watch",
		serve: func(c Call, in NamedSchedule) (None, error) {
			return onSchedule(in, func(name engine.ScheduleName) (None, error) { return None{}, c.Engine.DeleteSchedule(name) })
		},
	}
	PutWatch = Route[NamedWith[engine.Watch], engine.Schedule]{
		Pattern: "PUT /deployments/{id}/watch", Role: access.Operator, Summary: "Set a deployment's drift watch",
		serve: func(c Call, in NamedWith[engine.Watch]) (engine.Schedule, error) {
			return c.Engine.Watch(in.ID, in.Body)
		},
	}
)

type scheduleWriter = func(*engine.Engine, engine.ScheduleName, engine.ScheduleChange) (engine.Schedule, error)

// writingSchedule answers 201 even to a change, as Cloudify does.
func writingSchedule(method, summary string, write scheduleWriter) Route[ChangedSchedule, engine.Schedule] {
	return Route[ChangedSchedule, engine.Schedule]{
		Pattern: method + " /execution-schedules/{id}", Role: access.Operator, Summary: summary, Status: http.StatusCreated,
		serve: func(c Call, in ChangedSchedule) (engine.Schedule, error) {
			return onSchedule(in.NamedSchedule, func(name engine.ScheduleName) (engine.Schedule, error) { return write(c.Engine, name, in.Body) })
		},
	}
}
