package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

func namedSchedule(name engine.ScheduleName) api.NamedSchedule {
	return api.NamedSchedule{ID: name.ID, DeploymentID: name.DeploymentID}
}

func (c *Client) Schedules(query engine.ScheduleQuery) ([]engine.Schedule, error) {
	in := api.ScheduleListing{Since: query.Since, Until: query.Until, Timezone: query.Timezone}
	in.Listing, in.DeploymentID = api.Everything(), query.DeploymentID
	return list(c, api.ListSchedules, in)
}

func (c *Client) Schedule(name engine.ScheduleName, visibility engine.Visibility) (engine.Schedule, error) {
	return call(c, api.GetSchedule, api.ShownSchedule{NamedSchedule: namedSchedule(name), Reveal: api.Reveal{ShowSensitive: bool(visibility)}})
}

func (c *Client) CreateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error) {
	return call(c, api.PutSchedule, api.ChangedSchedule{NamedSchedule: namedSchedule(name), Body: change})
}

func (c *Client) UpdateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error) {
	return call(c, api.PatchSchedule, api.ChangedSchedule{NamedSchedule: namedSchedule(name), Body: change})
}

func (c *Client) DeleteSchedule(name engine.ScheduleName) error {
	return perform(c, api.DeleteSchedule, namedSchedule(name))
}

func (c *Client) Watch(deploymentID string, watch engine.Watch) (engine.Schedule, error) {
	return call(c, api.PutWatch, with(deploymentID, watch))
}
