package driver

import (
	"maps"

	"durans/internal/api/cuda/abi"
)

func checkStreamAttribute(id abi.CUlaunchAttributeID) {
	switch id {
	case abi.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, abi.CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, abi.CU_LAUNCH_ATTRIBUTE_PRIORITY,
		abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
	default:
		fail(invalidValue)
	}
}

func (c *call) StreamGetAttribute(handle abi.CUstream, id abi.CUlaunchAttributeID, out *abi.CUlaunchAttributeValue) abi.CUresult {
	s := c.usableStream(handle)
	checkStreamAttribute(id)
	value, isSet := s.attributes[id]
	if id == abi.CU_LAUNCH_ATTRIBUTE_PRIORITY {
		*value.Priority() = s.priority
	} else if id == abi.CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY && !isSet {
		value.Raw[0] = 1 // automatic
	}
	return put(out, value)
}

func (c *call) StreamSetAttribute(handle abi.CUstream, id abi.CUlaunchAttributeID, value *abi.CUlaunchAttributeValue) abi.CUresult {
	s := c.usableStream(handle)
	checkStreamAttribute(id)
	if s.attributes == nil {
		s.attributes = map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue{}
	}
	s.attributes[id] = *present(value)
	if id == abi.CU_LAUNCH_ATTRIBUTE_PRIORITY {
		s.priority = *value.Priority()
	}
	return success
}

func (c *call) StreamCopyAttributes(toHandle, fromHandle abi.CUstream) abi.CUresult {
	to, from := c.usableStream(toHandle), c.usableStream(fromHandle)
	require(to.context == from.context, invalidValue)
	to.attributes, to.priority = maps.Clone(from.attributes), from.priority
	return success
}
