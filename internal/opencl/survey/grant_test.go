package survey

import (
	"slices"
	"strings"
	"testing"

	"durans/internal/control"
	"durans/internal/opencl/abi"
	"durans/internal/opencl/inventory"
)

// node takes platforms, each a list of devices: "cpu", "igpu", or a vendor's letter and perhaps a PCI bus.
func node(platforms ...string) []candidate {
	var all []control.Device
	inv := make(inventory.Inventory, len(platforms))
	for p, platform := range platforms {
		for i, word := range strings.Fields(platform) {
			d := control.Device{ID: inventory.DeviceID(p, i), Vendor: uint32(word[0]), PCI: word[1:]}
			info := inventory.Info{abi.CL_DEVICE_TYPE: u64(abi.CL_DEVICE_TYPE_GPU)}
			switch word {
			case "cpu":
				info[abi.CL_DEVICE_TYPE] = u64(abi.CL_DEVICE_TYPE_CPU)
			case "igpu":
				info[abi.CL_DEVICE_HOST_UNIFIED_MEMORY] = u32(1)
			}
			all, inv[p].Devices = append(all, d), append(inv[p].Devices, info)
		}
	}
	return candidates(all, inv)
}

func TestChooseGranted(t *testing.T) {
	const uncertain = "cannot tell"
	for _, c := range []struct {
		name, grant string
		node        []candidate
		hardware    bool
		want        string
	}{
		{"the driver has hidden the rest", "2,3/4", node("cpu", "N3b Naf"), true, "1.0 1.1"},
		{"hidden, and no total", "3/0", node("Naf", "cpu"), true, "0.0"},
		{"nothing is hidden", "0,2/3", node("cpu", "Naf N5e N3b"), true, "1.2 1.0"},
		{"beside an integrated GPU", "1/2", node("igpu", "N3b Naf"), true, "1.1"},
		{"only integrated GPUs", "1/4", node("cpu", "igpu"), true, "1.0"},
		{"two drivers, of which one hides", "1/2", node("A3b Aaf", "Aaf"), true, "0.1 1.0"},
		{"CPUs stand in", "1/2", node("cpu cpu"), false, "0.1"},
		{"too few CPUs", "1/2", node("cpu"), false, uncertain},
		{"a GPU with no driver", "0/1", node("cpu"), true, "no OpenCL driver shows"},
		{"a GPU that Slurm does not manage", "1/2", node("N3b N5e Naf"), true, uncertain},
		{"fewer than granted", "0,1/2", node("cpu", "N3b"), true, uncertain},
		{"no addresses to order by", "1/2", node("N N"), true, uncertain},
		{"two vendors", "0/2", node("N3b", "Aaf"), true, uncertain},
		{"a number beyond the total", "2/2", node("N3b Naf"), true, uncertain},
	} {
		grant, err := control.ParseGrant(c.grant)
		if err != nil {
			t.Fatal(err)
		}
		ids, err := chooseGranted(c.node, grant, c.hardware)
		if strings.Join(ids, " ") != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v; want %q", c.name, ids, err, c.want)
		}
	}
}

func FuzzGrant(f *testing.F) {
	for _, seed := range []string{"0,2/4", "/2", "1,1/0", "-1/2", "9/1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		grant, err := control.ParseGrant(text)
		if err != nil {
			return
		}
		if again, err := control.ParseGrant(grant.String()); err != nil || again.Total != grant.Total || !slices.Equal(again.Numbers, grant.Numbers) {
			t.Fatalf("%v comes back as %v, %v", grant, again, err)
		}
		if ids, err := chooseGranted(node("cpu", "N3b N5e Naf"), grant, true); err == nil && len(ids) != len(grant.Numbers) {
			t.Fatalf("%v gives %v", grant, ids)
		}
	})
}
