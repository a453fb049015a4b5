package explain

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
)

var (
	asksForTimes = only(api.GetEventProfilingInfo)
	noTimes      = status(api.CL_PROFILING_INFO_NOT_AVAILABLE)
)

var eventRules = []rule{
	{name: "profile-user-event", condition: "the event is a user event",
		on: asksForTimes, statuses: noTimes, check: profileUserEvent},
	{name: "profile-off", condition: "the queue was made without CL_QUEUE_PROFILING_ENABLE",
		on: asksForTimes, statuses: noTimes, check: profileOff, accepted: failsElsewhere},
	{name: "profile-early", condition: "the command has not completed", nature: Limit,
		on: asksForTimes, statuses: noTimes, check: profileEarly},
	{name: "event-failed", condition: "a command that the call waits for has failed",
		on: taking("event_list", "event_wait_list"), statuses: status(api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST), check: eventFailed},
	{condition: "an earlier command of the queue has failed", on: taking("command_queue"), statuses: status(api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)},
	{name: "not-user-event", condition: "the event is not a user event",
		on: only(api.SetUserEventStatus), statuses: status(api.CL_INVALID_EVENT), check: notUserEvent},
	{name: "user-event-status", condition: "the status is neither CL_COMPLETE nor negative",
		on: only(api.SetUserEventStatus), statuses: invalidValue, check: userEventStatus},
	{name: "user-event-set-twice", condition: "the event's status has been set before", trustsStatus: true,
		on: only(api.SetUserEventStatus), statuses: invalidOperation, check: userEventSetTwice},
	{name: "callback-state", condition: "the callback is for a state that has none",
		on: only(api.SetEventCallback), statuses: invalidValue, check: callbackState},
}

func (c *call) isUserEvent(event uint64) bool {
	if o, _ := c.object(event); o.MadeBy != 0 {
		return o.MadeBy == api.CreateUserEvent
	}
	return c.info(event, api.CL_EVENT_COMMAND_TYPE) == api.CL_COMMAND_USER
}

func profileUserEvent(c *call) *breach {
	if !c.isUserEvent(c.arg("event")) {
		return nil
	}
	return broken("the event is a user event, and those have no times").fixBy("ask only the events of enqueued commands")
}

func profileOff(c *call) *breach {
	if c.explained {
		return nil
	}
	// The history comes first. To time commands, cleat may have turned on profiling that the program did not ask for.
	var queue, properties uint64
	inHistory := c.optionally(func() {
		queue = c.made(c.arg("event")).Parent
		properties = number(c.noted(queue, 0, api.CL_QUEUE_PROPERTIES))
	})
	if !inHistory {
		queue = c.info(c.arg("event"), api.CL_EVENT_COMMAND_QUEUE)
		properties = c.info(queue, api.CL_QUEUE_PROPERTIES)
	}
	if properties&api.CL_QUEUE_PROFILING_ENABLE != 0 {
		return nil
	}
	return broken("the event's queue was made without CL_QUEUE_PROFILING_ENABLE").with(c.origin("its queue", queue)...).
		fixBy("create the queue with the properties %s", queueFlags(properties|api.CL_QUEUE_PROFILING_ENABLE))
}

func (c *call) eventState(event uint64) int32 {
	return int32(c.info(event, api.CL_EVENT_COMMAND_EXECUTION_STATUS))
}

func profileEarly(c *call) *breach {
	if c.explained {
		return nil
	}
	const wait = "wait for the event first, with clWaitForEvents or clFinish"
	switch state := c.eventState(c.arg("event")); {
	case state < 0:
		return broken("the command has failed with %s, and so has no times", api.Status(state).Error()).fixBy("check CL_EVENT_COMMAND_EXECUTION_STATUS after the wait")
	case state == api.CL_COMPLETE: // it may have completed just after the call
		return c.undecided()
	default:
		return broken("the command has not completed: its state is %s", flagNames(api.T_execution_status, uint64(state))).fixBy(wait)
	}
}

func eventFailed(c *call) *breach {
	return firstBreach(c, c.handles(), func(h handle) *breach {
		if h.Object != api.Event {
			return nil
		}
		state := c.eventState(h.value)
		if state >= 0 {
			return nil
		}
		b := broken("%s has ended with the status %d", h, state).with(c.origin(h.String(), h.value)...).
			fixBy("find why that command failed; it may have waited for another that failed, or for a user event with a negative status")
		if name := api.StatusName(api.Status(state)); name != "" && !c.notes(h.value).statusSet {
			b.cause += fmt.Sprintf(" (%s)", name)
		}
		return b
	})
}

func notUserEvent(c *call) *breach {
	if c.isUserEvent(c.arg("event")) || c.explained {
		return nil
	}
	return broken("the event is that of a command, and only a user event's status can be set").fixBy("pass an event from clCreateUserEvent")
}

func userEventStatus(c *call) *breach {
	if state := int32(c.arg("execution_status")); state > api.CL_COMPLETE {
		return broken("execution_status is %d", state).fixBy("pass CL_COMPLETE, which is 0, or a negative number for a failure")
	}
	return nil
}

// userEventSetTwice is the only cause of its status.
func userEventSetTwice(c *call) *breach {
	var n *Notes
	if c.optionally(func() { n = c.whole(c.arg("event")) }) && !n.statusSet {
		return nil
	}
	return broken("the user event's status has been set before, and can be set only once").fixBy("make a new user event for each use")
}

func callbackState(c *call) *breach {
	state := int32(c.arg("command_exec_callback_type"))
	if state >= api.CL_COMPLETE && state <= api.CL_SUBMITTED {
		return nil
	}
	return broken("command_exec_callback_type is %d", state).fixBy("pass CL_COMPLETE, CL_RUNNING or CL_SUBMITTED")
}
