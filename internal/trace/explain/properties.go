package explain

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

// propertyRules are about the settings of new contexts, queues and samplers.
var propertyRules = []rule{
	{name: "property-name", condition: "a property is not one that this function takes",
		on: hasPropertyList, statuses: status(api.CL_INVALID_PROPERTY, api.CL_INVALID_VALUE), check: propertyName},
	{name: "property-repeated", condition: "a property is given twice",
		on: hasPropertyList, statuses: status(api.CL_INVALID_PROPERTY, api.CL_INVALID_VALUE), check: propertyRepeated},
	{name: "queue-properties", condition: "the queue's properties are not valid",
		on: configuresQueue, statuses: status(api.CL_INVALID_VALUE, api.CL_INVALID_QUEUE_PROPERTIES), check: queuePropertiesInvalid},
	{name: "queue-unsupported", condition: "the device does not support the queue's properties", nature: Limit,
		on: configuresQueue, statuses: status(api.CL_INVALID_QUEUE_PROPERTIES, api.CL_INVALID_VALUE), check: queueUnsupported},
	{name: "not-device-queue", condition: "the queue is not on the device",
		on: only(api.SetDefaultDeviceCommandQueue), statuses: status(api.CL_INVALID_COMMAND_QUEUE), check: notDeviceQueue},
	{name: "sampler-mode", condition: "the addressing mode, the filter mode or their combination is not valid",
		on: only(api.CreateSampler, api.CreateSamplerWithProperties), statuses: invalidValue, check: samplerMode},
	{condition: "the driver does not support a property of an extension, or its value",
		on: hasPropertyList, statuses: status(api.CL_INVALID_PROPERTY, api.CL_INVALID_QUEUE_PROPERTIES)},
}

// coreProperties lists the properties that each function takes without extensions.
var coreProperties = map[api.ID][]uint64{
	api.CreateContext:                    {api.CL_CONTEXT_PLATFORM, api.CL_CONTEXT_INTEROP_USER_SYNC},
	api.CreateContextFromType:            {api.CL_CONTEXT_PLATFORM, api.CL_CONTEXT_INTEROP_USER_SYNC},
	api.CreateCommandQueueWithProperties: {api.CL_QUEUE_PROPERTIES, api.CL_QUEUE_SIZE},
	api.CreateSamplerWithProperties:      {api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_SAMPLER_ADDRESSING_MODE, api.CL_SAMPLER_FILTER_MODE},
	api.CreateBufferWithProperties:       {},
	api.CreateImageWithProperties:        {},
	api.CreatePipe:                       {},
}

func hasPropertyList(id api.ID) bool { return coreProperties[id] != nil }

var configuresQueue = only(api.CreateCommandQueue, api.CreateCommandQueueWithProperties, api.SetCommandQueueProperty)

// properties returns the keys and values of the call's property list.
func (c *call) properties() (keys, values []uint64) {
	for i := range c.f.Params {
		if p := &c.f.Params[i]; p.Shape == api.Properties {
			for list := c.list(p.Name); len(list) >= 2; list = list[2:] {
				keys, values = append(keys, list[0]), append(values, list[1])
			}
		}
	}
	return keys, values
}

func (c *call) property(key uint64) (uint64, bool) {
	keys, values := c.properties()
	if i := slices.Index(keys, key); i >= 0 {
		return values[i], true
	}
	return 0, false
}

func propertyName(c *call) *breach {
	keys, _ := c.properties()
	allowed := coreProperties[c.ID]
	for _, key := range keys {
		// No extension's property has the number of a core query, or one below OpenCL's enumerations.
		_, isCoreQuery := answeredBy(key)
		if slices.Contains(allowed, key) || !isCoreQuery && key >= api.CL_PLATFORM_PROFILE && key <= 0xffff {
			continue
		}
		b := broken("%s is no property for %s", constant(key), c.f.Name)
		switch {
		case len(allowed) == 0:
			return b.fixBy("pass NULL as the properties")
		case c.f.Creates == api.Queue && key < api.CL_PLATFORM_PROFILE:
			return b.fixBy("put flags after their key: {CL_QUEUE_PROPERTIES, %s, 0}", flagNames(api.T_cl_command_queue_properties, key))
		}
		return b.fixBy("list pairs of %s and a value, and end the list with 0", anyConstant(allowed...))
	}
	return nil
}

func propertyRepeated(c *call) *breach {
	keys, _ := c.properties()
	for i, key := range keys {
		if slices.Contains(keys[:i], key) {
			return broken("%s is in the properties twice", constant(key)).fixBy("give it once")
		}
	}
	return nil
}

func (c *call) queueProperties() uint64 {
	if c.f.Params[c.f.Index("properties")].Shape == api.Value {
		return c.arg("properties")
	}
	flags, _ := c.property(api.CL_QUEUE_PROPERTIES)
	return flags
}

func queueFlags(value uint64) string { return flagNames(api.T_cl_command_queue_properties, value) }

const (
	outOfOrder = api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
	onDevice   = api.CL_QUEUE_ON_DEVICE
)

func queuePropertiesInvalid(c *call) *breach {
	flags := c.queueProperties()
	_, sized := c.property(api.CL_QUEUE_SIZE)
	switch undefined := undefinedBits(api.T_cl_command_queue_properties, flags); {
	case undefined != 0:
		return broken("the properties have the undefined bits %#x", undefined).fixBy("pass 0, or combine %s", strings.ReplaceAll(queueFlags(outOfOrder|api.CL_QUEUE_PROFILING_ENABLE), "|", " and "))
	case flags&(onDevice|api.CL_QUEUE_ON_DEVICE_DEFAULT) != 0 && c.ID != api.CreateCommandQueueWithProperties:
		return broken("%s cannot make a queue on the device", c.f.Name).fixBy("use clCreateCommandQueueWithProperties")
	case flags&onDevice != 0 && flags&outOfOrder == 0:
		return broken("CL_QUEUE_ON_DEVICE is set without %s", queueFlags(outOfOrder)).fixBy("pass %s", queueFlags(flags|outOfOrder))
	case flags&onDevice == 0 && flags&api.CL_QUEUE_ON_DEVICE_DEFAULT != 0:
		return broken("CL_QUEUE_ON_DEVICE_DEFAULT is set without CL_QUEUE_ON_DEVICE").fixBy("pass %s", queueFlags(flags|onDevice|outOfOrder))
	case flags&onDevice == 0 && sized:
		return broken("CL_QUEUE_SIZE is given for a queue on the host").fixBy("leave CL_QUEUE_SIZE out")
	}
	return nil
}

func queueUnsupported(c *call) *breach {
	flags, device := c.queueProperties(), c.arg("device")
	if c.ID == api.SetCommandQueueProperty {
		device = c.device()
	}
	if c.explained {
		return nil
	}
	if flags&onDevice != 0 {
		most := c.info(device, api.CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE)
		if most == 0 {
			return broken("%s has no queues on the device", c.deviceName(device)).fixBy("enqueue the kernels from the host")
		}
		if size, _ := c.property(api.CL_QUEUE_SIZE); size > most {
			return broken("CL_QUEUE_SIZE is %s, but %s allows %s", bytes(size), c.deviceName(device), bytes(most)).fixBy("pass at most %d", most)
		}
		return nil
	}
	lacking := flags & (outOfOrder | api.CL_QUEUE_PROFILING_ENABLE) &^ c.info(device, api.CL_DEVICE_QUEUE_PROPERTIES)
	if lacking == 0 {
		return nil
	}
	return broken("%s does not support %s", c.deviceName(device), queueFlags(lacking)).fixBy("pass %s as the properties", queueFlags(flags&^lacking))
}

func notDeviceQueue(c *call) *breach {
	if c.explained || c.info(c.arg("command_queue"), api.CL_QUEUE_PROPERTIES)&onDevice != 0 {
		return nil
	}
	return broken("command_queue is a queue on the host").fixBy("pass one that was made with %s", queueFlags(onDevice|outOfOrder))
}

func samplerMode(c *call) *breach {
	setting := func(param string, key, standard uint64) uint64 {
		if c.has(param) {
			return c.arg(param)
		} else if value, given := c.property(key); given {
			return value
		}
		return standard
	}
	normalized := setting("normalized_coords", api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_TRUE)
	addressing := setting("addressing_mode", api.CL_SAMPLER_ADDRESSING_MODE, api.CL_ADDRESS_CLAMP)
	filter := setting("filter_mode", api.CL_SAMPLER_FILTER_MODE, api.CL_FILTER_NEAREST)
	switch {
	case addressing < api.CL_ADDRESS_NONE || addressing > api.CL_ADDRESS_MIRRORED_REPEAT:
		return broken("%s is no addressing mode", constant(addressing)).fixBy("pass a CL_ADDRESS_ constant, such as CL_ADDRESS_CLAMP_TO_EDGE")
	case filter != api.CL_FILTER_NEAREST && filter != api.CL_FILTER_LINEAR:
		return broken("%s is no filter mode", constant(filter)).fixBy("pass CL_FILTER_NEAREST or CL_FILTER_LINEAR")
	case normalized > api.CL_TRUE:
		return broken("the setting for normalized coordinates is %d", normalized).fixBy("pass CL_TRUE or CL_FALSE")
	case normalized == api.CL_FALSE && addressing >= api.CL_ADDRESS_REPEAT:
		return broken("%s needs normalized coordinates", constant(addressing)).fixBy("turn them on, or use CL_ADDRESS_CLAMP_TO_EDGE")
	}
	return nil
}
