// Package include holds the headers that Durans installs for programs, and gives them to the code that must agree with them.
package include

import _ "embed"

// SpaceName is what a kernel includes to get Space.
const SpaceName = "durans/space.h"

// Space is the kernels' side of a global space.
//
//go:embed durans/space.h
var Space string

// HostSpace is the host's side.
//
//go:embed durans/cl_space.h
var HostSpace string
