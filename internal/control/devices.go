package control

// DevicesVariable, in a worker's environment, limits the devices that it has. It is a comma list of
// IDs as `durans devices` shows them, UUIDs or PCI addresses. Unset or empty, it means all.
const DevicesVariable = "DURANS_PRIVATE_DEVICES"
