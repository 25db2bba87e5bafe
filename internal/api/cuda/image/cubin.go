package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// What a cubin adds to ELF's symbols, as `readelf` and `cuobjdump -elf` show it.
const (
	typeVariable = 13   // stands for STT_OBJECT in relocatable code
	otherEntry   = 0x10 // in the field Other of a kernel
	otherManaged = 0x04
)

// ReadCubin reads a cubin's symbols and relocations.
func ReadCubin(data []byte) (contents *Contents, err error) {
	defer func() {
		if problem := recover(); problem != nil { // debug/elf does not promise to survive every input
			contents, err = nil, fmt.Errorf("the cubin is damaged: %v", problem)
		}
	}()
	file, err := elf.NewFile(withCurrentVersion{bytes.NewReader(data)})
	if err != nil {
		return nil, fmt.Errorf("the cubin is damaged: %w", err)
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("the cubin's symbols cannot be read: %w", err)
	}
	c := &cubin{File: file, symbols: symbols}
	if err := errors.Join(c.findSections(), c.readRelocations(), c.readCallers()); err != nil {
		return nil, fmt.Errorf("the cubin's tables cannot be read: %w", err)
	}
	contents = &Contents{Kernels: map[string]Kernel{}, Others: Kernel{Ordering: command.Unreadable, Stores: op.StoresAnyHandle}}
	listed := map[int]bool{} // the symbols whose addresses some variable starts with
	for i, s := range symbols {
		if kind := elf.ST_TYPE(s.Info); (kind == elf.STT_OBJECT || kind == typeVariable) && s.Size > 0 && c.sectionOf[i] != 0 {
			contents.addSymbol(s, file.Sections[c.sectionOf[i]], c.relocations[c.sectionOf[i]], listed)
		}
	}
	c.describeKernels(contents, listed)
	contents.distinguish()
	return contents, nil
}

// withCurrentVersion reads a cubin as if its header had ELF's usual version, on which debug/elf insists. CUDA 12 puts its own version there.
type withCurrentVersion struct{ *bytes.Reader }

func (r withCurrentVersion) ReadAt(to []byte, offset int64) (int, error) {
	const versionOffset = 20
	n, err := r.Reader.ReadAt(to, offset)
	for i, b := range [4]byte{byte(elf.EV_CURRENT)} {
		if at := versionOffset + int64(i) - offset; at >= 0 && at < int64(n) {
			to[at] = b
		}
	}
	return n, err
}

// cubin is an ELF file with its tables.
type cubin struct {
	*elf.File
	symbols     []elf.Symbol
	sectionOf   []int                // of each symbol, or zero for one that is in no section
	relocations map[int][]relocation // by the section that they change
	callers     map[int][]int        // the function symbols that call each symbol, as the section .nv.callgraph lists them
}

// relocation is a place that the loader fills in.
type relocation struct {
	offset uint64
	symbol int // an index in cubin.symbols, or -1
	kind   uint32
	addend int64
}

// findSections also reads the table that a cubin with thousands of kernels needs, since a symbol has only 16 bits for its section.
func (c *cubin) findSections() (err error) {
	var extended []byte
	if table := c.SectionByType(elf.SHT_SYMTAB_SHNDX); table != nil {
		extended, err = table.Data()
	}
	for i, s := range c.symbols {
		section := int(s.Section)
		switch at := 4 * (i + 1); {
		case s.Section == elf.SHN_XINDEX && at+4 > len(extended):
			return fmt.Errorf("the symbol `%s` has no section", s.Name)
		case s.Section == elf.SHN_XINDEX:
			section = int(c.ByteOrder.Uint32(extended[at:]))
		case s.Section >= elf.SHN_LORESERVE:
			section = 0
		}
		if section >= len(c.Sections) {
			section = 0
		}
		c.sectionOf = append(c.sectionOf, section)
	}
	return err
}

func (c *cubin) readRelocations() error {
	if c.Class != elf.ELFCLASS64 {
		return errors.New("it is for 32-bit addresses")
	}
	c.relocations = map[int][]relocation{}
	for _, section := range c.Sections {
		entrySize := map[elf.SectionType]int{elf.SHT_REL: binary.Size(elf.Rel64{}), elf.SHT_RELA: binary.Size(elf.Rela64{})}[section.Type]
		if entrySize == 0 || int(section.Info) >= len(c.Sections) {
			continue
		}
		entries, err := section.Data()
		if err != nil {
			return err
		}
		for target := int(section.Info); len(entries) >= entrySize; entries = entries[entrySize:] {
			info := c.ByteOrder.Uint64(entries[8:])
			r := relocation{offset: c.ByteOrder.Uint64(entries), symbol: int(elf.R_SYM64(info)) - 1, kind: elf.R_TYPE64(info)} // debug/elf leaves out symbol 0
			if r.symbol >= len(c.symbols) {
				return fmt.Errorf("%s names a symbol that does not exist", section.Name)
			}
			if section.Type == elf.SHT_RELA {
				r.addend = int64(c.ByteOrder.Uint64(entries[16:]))
			}
			c.relocations[target] = append(c.relocations[target], r)
		}
	}
	return nil
}

// addSymbol adds a variable, unless it is in memory that lasts only for a launch or that is the compiler's own.
// It adds to listed the symbols whose addresses the variable starts with, if the driver is sure to find the variable.
func (c *Contents) addSymbol(s elf.Symbol, section *elf.Section, relocations []relocation, listed map[int]bool) {
	constant := holdsConstants(section)
	perLaunch := strings.HasPrefix(section.Name, ".nv.shared") || strings.HasPrefix(section.Name, ".nv.local")
	if !constant && !strings.HasPrefix(section.Name, ".nv.global") && (perLaunch || section.Flags&elf.SHF_WRITE == 0) {
		return
	}
	v := Variable{Name: s.Name, Size: s.Size, Constant: constant, Optional: literal.MatchString(s.Name) || isEmptyObject(s.Name, s.Size)}
	for _, r := range relocations {
		if offset := r.offset - s.Value; offset < s.Size {
			listed[r.symbol] = listed[r.symbol] || !v.Constant && !v.Optional
			v.Pointers = append(v.Pointers, Pointer{Offset: offset, Size: 8, Symbol: NoSymbol})
		}
	}
	if s.Other&otherManaged != 0 {
		c.Others.Managed = s.Name
	}
	c.Variables = append(c.Variables, v)
}

// holdsConstants reports whether a section has the program's __constant__ variables.
func holdsConstants(section *elf.Section) bool {
	return section.Name == ".nv.constant3" || section.Name == ".nv.constant"
}
