// Command readfile needs WASI functions that Envoy does not offer.
package main

import "os"

func main() {}

func init() { _, _ = os.ReadFile("tokens") }
