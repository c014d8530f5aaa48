// Package numpyfile reads NumPy's files: the header of a .npy, and an array of
// records in one, or in a .npz as hftbacktest stores them.
package numpyfile

import (
	"encoding/binary"
	"errors"
	"io"
)

// Magic starts a .npy file, and ZipMagic a .npz.
const (
	Magic    = "\x93NUMPY"
	ZipMagic = "PK\x03\x04"
)

const longestHeader = 1 << 20

// ReadHeader returns the text that describes a .npy array, and the byte at which its items start.
// After the magic come two bytes of version, then a length, of two bytes in version 1 and four since.
func ReadHeader(in io.Reader) (header string, start int64, err error) {
	var prefix [len(Magic) + 2]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return "", 0, err
	}
	version, lengthBytes := prefix[len(Magic)], 4
	if version == 1 {
		lengthBytes = 2
	}
	var count [4]byte
	if _, err := io.ReadFull(in, count[:lengthBytes]); err != nil {
		return "", 0, err
	}
	length := binary.LittleEndian.Uint32(count[:])
	if string(prefix[:len(Magic)]) != Magic || version < 1 || version > 3 || length > longestHeader {
		return "", 0, errors.New("its header is not that of NumPy's versions 1 to 3")
	}
	text := make([]byte, length)
	_, err = io.ReadFull(in, text)
	return string(text), int64(len(prefix) + lengthBytes + len(text)), err
}
