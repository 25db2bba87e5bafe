package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"durans/internal/settings"
)

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("use a whole number from 1")
	}
	return n, nil
}

// parsed is a flag whose value a function of ours checks.
type parsed[T any] struct {
	value             T
	text, placeholder string
	parse             func(string) (T, error)
}

func (p *parsed[T]) String() string { return p.text }
func (p *parsed[T]) Type() string   { return p.placeholder }

func (p *parsed[T]) Set(text string) (err error) {
	p.text = text
	p.value, err = p.parse(text)
	return err
}

func parsedFlag[T any](command *cobra.Command, name, placeholder, fallback, usage string, parse func(string) (T, error)) *T {
	p := &parsed[T]{placeholder: placeholder, parse: parse}
	if fallback != "" {
		cobra.CheckErr(p.Set(fallback))
	}
	command.Flags().Var(p, name, usage)
	return &p.value
}

func timeoutFlag(command *cobra.Command, name string, fallback time.Duration, usage string) *time.Duration {
	return parsedFlag(command, name, "DURATION", fmt.Sprint(fallback), usage, settings.ParseTimeout)
}
