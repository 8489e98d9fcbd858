package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

func namedSchedule(name engine.ScheduleName) api.NamedSchedule {
	return api.NamedSchedule{ID: name.ID, DeploymentID: name.DeploymentID}
}

// Schedules is [engine.Engine.Schedules].
func (c *Client) Schedules(query engine.ScheduleQuery) ([]engine.Schedule, error) {
	in := api.ScheduleListing{Since: query.Since, Until: query.Until, Timezone: query.Timezone}
	in.Listing, in.DeploymentID = api.Everything(), query.DeploymentID
	return list(c, api.ListSchedules, in)
}

// Schedule is [engine.Engine.Schedule].
func (c *Client) Schedule(name engine.ScheduleName, visibility engine.Visibility) (engine.Schedule, error) {
	return call(c, api.GetSchedule, api.ShownSchedule{NamedSchedule: namedSchedule(name), Reveal: api.Reveal{ShowSensitive: bool(visibility)}})
}

// CreateSchedule is [engine.Engine.CreateSchedule].
func (c *Client) CreateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error) {
	return call(c, api.PutSchedule, api.ChangedSchedule{NamedSchedule: namedSchedule(name), Body: change})
}

// UpdateSchedule is [engine.Engine.UpdateSchedule].
func (c *Client) UpdateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error) {
	return call(c, api.PatchSchedule, api.ChangedSchedule{NamedSchedule: namedSchedule(name), Body: change})
}

// DeleteSchedule is [engine.Engine.DeleteSchedule].
func (c *Client) DeleteSchedule(name engine.ScheduleName) error {
	return perform(c, api.DeleteSchedule, namedSchedule(name))
}

// Watch is [engine.Engine.Watch].
func (c *Client) Watch(deploymentID string, watch engine.Watch) (engine.Schedule, error) {
	return call(c, api.PutWatch, with(deploymentID, watch))
}
