// Goroutines that call C's allocator. Go ends the process without libc.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"os/exec"
)

func main() {
	done := make(chan int)
	for worker := 0; worker < 16; worker++ {
		go func() {
			bytes := 0
			for size := 1; size < 20000; size++ {
				C.free(C.malloc(C.size_t(size)))
				bytes += len(fmt.Sprint(size))
			}
			done <- bytes
		}()
	}
	total := 0
	for worker := 0; worker < 16; worker++ {
		total += <-done
	}
	fmt.Println(total, exec.Command("false").Run())
}
