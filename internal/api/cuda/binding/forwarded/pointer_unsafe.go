package forwarded

import "unsafe"

// addressOf returns the address of memory on the heap, which the caller keeps alive, or zero if there are no bytes.
func addressOf(data []byte) uintptr {
	if len(data) == 0 {
		return 0
	}
	return uintptr(unsafe.Pointer(&data[0]))
}

// Fetch calls a function that stores one value through its last parameter, and returns the value.
func Fetch[T any](b *Binding, symbol string, words ...uintptr) (T, error) {
	value := new(T)
	b.fetched = value // this puts the value on the heap
	err := b.Call(symbol, append(words, uintptr(unsafe.Pointer(value)))...)
	return *value, err
}
