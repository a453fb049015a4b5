// Unzstd decompresses its standard input. scripts/bundle ships it, because a GPU machine may have nothing but gzip.
package main

import (
	"io"
	"log"
	"os"

	"github.com/klauspost/compress/zstd"
)

func main() {
	input, err := zstd.NewReader(os.Stdin)
	if err == nil {
		_, err = io.Copy(os.Stdout, input)
	}
	if err != nil {
		log.Fatal(err)
	}
}
