package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"durans/internal/api/cuda/abi"
)

const (
	// ourMark fills the padding of the ELF identification, so that our cubins are known without looking into anybody else's.
	ourMark = "cudasim"
	// contentsSection holds a cubinContents as JSON.
	contentsSection = ".cudasim.contents"
	// entryFlag in a function symbol's st_other marks a kernel.
	entryFlag = 0x10
)

// cubinContents is what loading one of our cubins needs. The symbol table is only for others to read.
type cubinContents struct {
	PTX      []string
	Foreign  *Symbols `json:",omitempty"`
	Unopened bool
}

func isCubin(data []byte) bool {
	const machineOffset = 18
	return len(data) >= binary.Size(elf.Header64{}) && bytes.HasPrefix(data, []byte(elf.ELFMAG)) &&
		elf.Machine(binary.LittleEndian.Uint16(data[machineOffset:])) == elf.EM_CUDA
}

func isOurCubin(data []byte) bool {
	return isCubin(data) && string(data[elf.EI_PAD:elf.EI_NIDENT]) == ourMark
}

func readContents(data []byte) (contents cubinContents, err error) {
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return contents, err
	}
	section := file.Section(contentsSection)
	if section == nil || section.Type != elf.SHT_PROGBITS {
		return contents, fmt.Errorf("it has no section %s", contentsSection)
	}
	err = json.NewDecoder(section.Open()).Decode(&contents)
	return contents, err
}

func (im *Image) addOurCubin(data []byte, opaque bool) error {
	contents, err := readContents(data)
	if err != nil {
		return &Error{abi.CUDA_ERROR_INVALID_IMAGE, "the stand-in's cubin is damaged: " + err.Error()}
	}
	if contents.Foreign != nil && !opaque {
		return ErrForeign
	}
	grown := *im
	for _, text := range contents.PTX {
		if err := grown.addPTX(text, opaque); err != nil {
			return err
		}
	}
	if contents.Foreign != nil {
		grown.foreign = append(grown.foreign, func() (Symbols, error) { return *contents.Foreign, nil })
		grown.Unopened = grown.Unopened || contents.Unopened
	}
	*im = grown
	return nil
}

// Cubin returns a linked image as an ELF file, with the symbols and relocations that a real cubin would have.
func (im *Image) Cubin() ([]byte, error) {
	symbols, err := im.Symbols()
	if err != nil {
		return nil, &Error{abi.CUDA_ERROR_NO_BINARY_FOR_GPU, err.Error()}
	}
	contents := cubinContents{PTX: im.sources, Unopened: im.Unopened}
	if len(im.foreign) > 0 {
		contents.Foreign = &symbols
	}
	encoded, err := json.Marshal(contents)
	if err != nil {
		return nil, err
	}

	w := newELFWriter()
	w.section(contentsSection, elf.SHT_PROGBITS, 0).data = encoded
	for _, v := range symbols.Variables {
		w.addVariable(v)
	}
	w.firstGlobal = len(w.symbols)
	for _, k := range symbols.Kernels {
		w.addFunction(k.Name, entryFlag)
	}
	for _, name := range symbols.Undefined {
		w.addSymbol(name, elf.Sym64{Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)})
	}
	w.addRelocations(im.modules)
	return w.bytes(), nil
}

type elfSection struct {
	elf.Section64
	name  string
	index uint16
	data  []byte // Size is used instead for SHT_NOBITS
}

// elfWriter keeps the names of sections and of symbols in one table.
type elfWriter struct {
	sections    []*elfSection
	named       map[string]*elfSection
	symbols     []elf.Sym64
	numbers     map[string]uint32 // of the symbols
	firstGlobal int
	names       []byte
}

func newELFWriter() *elfWriter {
	return &elfWriter{sections: []*elfSection{{}}, named: map[string]*elfSection{}, symbols: []elf.Sym64{{}}, numbers: map[string]uint32{}, names: []byte{0}}
}

func (w *elfWriter) name(text string) uint32 {
	offset := len(w.names)
	w.names = append(append(w.names, text...), 0)
	return uint32(offset)
}

// section returns the section with a name, and adds it if need be.
func (w *elfWriter) section(name string, kind elf.SectionType, flags elf.SectionFlag) *elfSection {
	if w.named[name] == nil {
		header := elf.Section64{Name: w.name(name), Type: uint32(kind), Flags: uint64(flags), Addralign: 8}
		w.named[name] = &elfSection{Section64: header, name: name, index: uint16(len(w.sections))}
		w.sections = append(w.sections, w.named[name])
	}
	return w.named[name]
}

func (w *elfWriter) addSymbol(name string, symbol elf.Sym64) {
	symbol.Name = w.name(name)
	w.numbers[name] = uint32(len(w.symbols))
	w.symbols = append(w.symbols, symbol)
}

func (w *elfWriter) addVariable(v Variable) {
	var s *elfSection
	switch {
	case v.Constant:
		s = w.section(".nv.constant3", elf.SHT_PROGBITS, elf.SHF_ALLOC)
	case v.Data != nil:
		s = w.section(".nv.global.init", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE)
	default:
		s = w.section(".nv.global", elf.SHT_NOBITS, elf.SHF_ALLOC|elf.SHF_WRITE)
	}
	w.addSymbol(v.Name, elf.Sym64{Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_OBJECT), Shndx: s.index, Value: s.Size, Size: v.Size})
	s.Size += (v.Size + 7) &^ 7
	if s.Type == uint32(elf.SHT_PROGBITS) {
		s.data = append(s.data, v.Data...)
		s.data = append(s.data, make([]byte, s.Size-uint64(len(s.data)))...)
	}
}

func encode(data []byte, value any) []byte {
	data, _ = binary.Append(data, binary.LittleEndian, value) // the types have fixed sizes
	return data
}

// bytes puts the section headers last, since a reader of a cubin in memory takes their end for the file's.
func (w *elfWriter) bytes() []byte {
	symbols, names := w.section(".symtab", elf.SHT_SYMTAB, 0), w.section(".strtab", elf.SHT_STRTAB, 0)
	symbols.data, names.data = encode(nil, w.symbols), w.names
	symbols.Link, symbols.Info, symbols.Entsize = uint32(names.index), uint32(w.firstGlobal), elf.Sym64Size

	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_CUDA), Version: uint32(elf.EV_CURRENT), Flags: uint32(Architecture) << 8,
		Ehsize: uint16(binary.Size(elf.Header64{})), Shentsize: uint16(binary.Size(elf.Section64{})),
		Shnum: uint16(len(w.sections)), Shstrndx: names.index,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01\x41\x08"+ourMark) // 64 bits, little-endian, version 1, CUDA's ABI 8
	file := encode(nil, header)                                      // written again below, with Shoff
	for _, s := range w.sections[1:] {
		if s.Type == uint32(elf.SHT_REL) {
			s.Link = uint32(symbols.index)
		}
		s.Off = uint64(len(file))
		if s.Type != uint32(elf.SHT_NOBITS) {
			s.Size = uint64(len(s.data))
		}
		file = append(file, s.data...)
		file = append(file, make([]byte, -len(file)&7)...)
	}
	header.Shoff = uint64(len(file))
	for _, s := range w.sections {
		file = encode(file, s.Section64)
	}
	copy(file, encode(nil, header))
	return file
}
