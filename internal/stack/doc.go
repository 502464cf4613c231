// Package stack runs real programs on loopback: Redis, Envoy and the control
// service, for `tokengate dev`, the tests and the benchmark.
//
// A Start function returns a program that is ready for use, or an error and
// nothing left running. Its context bounds only the start; the program then
// runs until Stop or Kill. On Linux no program outlives this process, however
// this process ends.
package stack
