package core

import (
	"durans/internal/api/cuda/abi"
)

// streamAttributeSizes has the bytes of each attribute that a stream can have. All only tune speed, so they are kept for the program alone.
var streamAttributeSizes = map[abi.CUlaunchAttributeID]int{
	abi.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:   32,
	abi.CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY: 4,
	abi.CU_LAUNCH_ATTRIBUTE_PRIORITY:               4,
	abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:    2,
	abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:        4,
}

// automaticSynchronization is the synchronisation policy of a new stream.
const automaticSynchronization = 1

func (st *stream) attribute(id abi.CUlaunchAttributeID) abi.CUlaunchAttributeValue {
	value, isSet := st.attributes[id]
	switch {
	case isSet:
	case id == abi.CU_LAUNCH_ATTRIBUTE_PRIORITY && st.handle != 0:
		*value.Priority() = st.session.handles.record(st.handle).priority
	case id == abi.CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
		value.Raw[0] = automaticSynchronization
	}
	return value
}

func (st *stream) setAttribute(id abi.CUlaunchAttributeID, value abi.CUlaunchAttributeValue) {
	if id == abi.CU_LAUNCH_ATTRIBUTE_PRIORITY && st.handle != 0 {
		*value.Priority() = min(max(*value.Priority(), greatestPriority), leastPriority)
		st.session.handles.record(st.handle).priority = *value.Priority()
	}
	if st.attributes == nil {
		st.attributes = map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue{}
	}
	st.attributes[id] = value
}

// StreamGetAttribute is cuStreamGetAttribute.
func (c *call) StreamGetAttribute(handle abi.CUstream, id abi.CUlaunchAttributeID, value *abi.CUlaunchAttributeValue) abi.CUresult {
	st, result := c.usableStream(handle)
	if result != success {
		return result
	}
	if streamAttributeSizes[id] == 0 {
		return invalidValue
	}
	return answer(value, st.attribute(id))
}

// StreamSetAttribute is cuStreamSetAttribute.
func (c *call) StreamSetAttribute(handle abi.CUstream, id abi.CUlaunchAttributeID, value *abi.CUlaunchAttributeValue) abi.CUresult {
	st, result := c.usableStream(handle)
	if result != success {
		return result
	}
	size := streamAttributeSizes[id]
	if size == 0 || value == nil {
		return invalidValue
	}
	var kept abi.CUlaunchAttributeValue
	copy(kept.Raw[:size], value.Raw[:])
	st.setAttribute(id, kept)
	return success
}

// StreamCopyAttributes is cuStreamCopyAttributes.
func (c *call) StreamCopyAttributes(toHandle, fromHandle abi.CUstream) abi.CUresult {
	to, result := c.usableStream(toHandle)
	if result != success {
		return result
	}
	from, result := c.usableStream(fromHandle)
	if result != success {
		return result
	}
	if to.context != from.context {
		return invalidValue
	}
	for id := range streamAttributeSizes {
		to.setAttribute(id, from.attribute(id))
	}
	return success
}
