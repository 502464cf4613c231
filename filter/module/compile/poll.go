package compile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Wasm opcodes.
const (
	opNop      = 0x01
	opCall     = 0x10
	opLocalGet = 0x20
	opI32Load  = 0x28
	opI32Const = 0x41
)

var pollOneoff = hostFunction{wasi, "poll_oneoff"}

// removePoll replaces the Go runtime's call of poll_oneoff with a success.
//
// Once any timer has been set, even by the runtime itself, every garbage collection
// makes that call. Envoy before 1.39 answers ENOSYS, which Go treats as fatal
// (https://go.dev/issue/78513). The runtime zeroes the event count beforehand, so a
// bare success reads as "nothing is ready". The replacement is as long as the
// original, so no section size or offset changes.
func removePoll(wasm []byte, imports []hostFunction) ([]byte, error) {
	index := slices.Index(imports, pollOneoff)
	if index < 0 {
		return nil, errors.New("patch poll_oneoff: the module does not import it; this Go version needs a new patch, or none")
	}
	call := callWithFourArguments(uint64(index))
	if found := bytes.Count(wasm, call); found != 1 {
		return nil, fmt.Errorf("patch poll_oneoff: found %d calls, want exactly 1; this Go version needs a new patch", found)
	}
	success := append(bytes.Repeat([]byte{opNop}, len(call)-2), opI32Const, 0)
	return bytes.Replace(wasm, call, success, 1), nil
}

// callWithFourArguments is the code that Go emits to call an import with four
// 32-bit arguments: it loads each from an 8-byte slot of the goroutine's stack.
func callWithFourArguments(function uint64) []byte {
	const stackPointer, align4 = 1, 2
	var code []byte
	for _, offset := range []byte{8, 16, 24, 32} {
		code = append(code, opLocalGet, stackPointer, opI32Load, align4, offset)
	}
	return binary.AppendUvarint(append(code, opCall), function)
}
