package wire

import (
	"errors"

	protobuf "github.com/aperturerobotics/protobuf-go-lite"
)

// ErrManyFields is CountFields's error for a message past its limit.
var ErrManyFields = errors.New("it has too many fields")

// CountFields counts the top level of a message. Its bytes alone do not bound what it
// takes once decoded: an empty item has two here, and up to a hundred there.
func CountFields(message []byte, limit int) (fields int, err error) {
	for at := 0; at < len(message); fields++ {
		if fields == limit {
			return 0, ErrManyFields
		}
		if at, err = protobuf.SkipWithin(message, at, len(message)); err != nil {
			return 0, err
		}
	}
	return fields, nil
}
