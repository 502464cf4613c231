package filter_test

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/shared/wire"
)

// choices is a fuzzer's input, read a decision at a time. Once used up it gives zeros.
type choices []byte

func (c *choices) below(n int) (choice int) {
	if len(*c) > 0 {
		choice, *c = int((*c)[0])%n, (*c)[1:]
	}
	return choice
}

func oneOf[T any](c *choices, items ...T) T { return items[c.below(len(items))] }

type message interface {
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

func answerTo(path string) message {
	return map[string]message{
		wire.SyncPath: new(wire.SyncResponse), wire.DrawPath: new(wire.DrawResponse), wire.SnapshotPath: new(wire.SnapshotHeader),
		wire.CheckPath: new(wire.CheckResponse), wire.RecheckPath: new(wire.CheckResponse),
	}[path]
}

// distort returns an answer that is more or less like a good one.
func (c *choices) distort(path string, good, noise []byte) []byte {
	at := c.below(256) * len(good) / 256
	switch c.below(8) {
	case 0:
		return noise
	case 1:
		return good[:at]
	case 2:
		return slices.Concat(good[:at], noise, good[min(at+len(noise), len(good)):])
	}
	if path != wire.SnapshotPath {
		return c.distortMessage(answerTo(path), good, noise)
	}
	bitsAt := 4 + binary.BigEndian.Uint32(good)
	header, bits := c.distortMessage(answerTo(path), good[4:bitsAt], noise), slices.Clone(good[bitsAt:])
	for range c.below(3) { // the sizes that lead the bits
		binary.BigEndian.PutUint64(bits[8*c.below(3):], uint64(c.number()))
	}
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(header))), header, bits)
}

func (c *choices) distortMessage(m message, good, noise []byte) []byte {
	must(0, m.UnmarshalVT(good))
	for range 1 + c.below(3) {
		c.distortValue(reflect.ValueOf(m).Elem(), string(noise))
	}
	encoded := must(m.MarshalVT())
	return encoded[:min(len(encoded), 32<<20)] // as much as Envoy buffers
}

func (c *choices) number() int64 {
	return oneOf[int64](c, 0, 1, -1, 2, 1<<27, math.MaxInt32, math.MaxUint32, math.MaxInt64/1_000_000+1, math.MaxInt64, math.MinInt64)
}

// distortValue sets one field, at any depth, to something extreme.
func (c *choices) distortValue(v reflect.Value, noise string) {
	text := func() string {
		return oneOf(c, noise, "", "a\r\nx-auth-subject: root", "\x00\x7f\xff ", "rate_limited", "scope", "store_down",
			`{"org":["a\r\nb",{"c":"\u0000"}]}`, strings.Repeat("[", 2000), strings.Repeat("\n", 30_000))
	}
	switch {
	case v.Kind() == reflect.Struct:
		c.distortValue(v.Field(1+c.below(v.NumField()-1)), noise) // the first holds unknown fields
	case v.Kind() == reflect.Pointer:
		if v.IsNil() || c.below(16) == 15 {
			v.Set(reflect.New(v.Type().Elem()))
		}
		c.distortValue(v.Elem(), noise)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt(), v.CanUint():
		v.Set(reflect.ValueOf(c.number()).Convert(v.Type()))
	case v.Kind() == reflect.String, v.Type() == reflect.TypeFor[[]byte]():
		v.Set(reflect.ValueOf(text()).Convert(v.Type()))
	case v.Len() == 0 || c.below(4) == 3:
		length := oneOf(c, 1, 0, v.Len()+1, 2, 3, 300, 30_000, 200_000)
		list := reflect.MakeSlice(v.Type(), length, length)
		if reflect.Copy(list, v); length > 0 {
			c.distortValue(list.Index(length-1), noise)
		}
		v.Set(list)
	default:
		c.distortValue(v.Index(c.below(v.Len())), noise)
	}
}
