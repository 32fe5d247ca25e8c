// SPDX-License-Identifier: MIT

// Calls main.descend 2,001 times, on a stack that must grow several times meanwhile.
package main

import "fmt"

//go:noinline
func descend(depth int) int {
	var room [256]byte
	if depth == 0 {
		return 0
	}
	room[depth%256] = 1
	return descend(depth-1) + int(room[depth%256])
}

func main() {
	fmt.Println(descend(2000))
}
