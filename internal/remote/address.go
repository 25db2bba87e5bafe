package remote

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"unicode"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7473"

// ParseAddress checks a server's HOST:PORT. An empty host is loopback.
func ParseAddress(text string) (string, error) { return parseAddress(text, 1) }

// ParseListen is ParseAddress for listening, where port 0 is any that is free.
func ParseListen(text string) (string, error) { return parseAddress(text, 0) }

func parseAddress(text string, lowestPort uint64) (string, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	if err != nil || strings.ContainsFunc(host, func(r rune) bool { return !unicode.IsGraphic(r) || strings.ContainsRune(" /,[]", r) }) {
		return "", errors.New("use HOST:PORT, such as gpu3:7473, or [ADDRESS]:PORT for IPv6")
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number < lowestPort {
		return "", errors.New("use HOST:PORT with a port from 1 to 65535")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}
