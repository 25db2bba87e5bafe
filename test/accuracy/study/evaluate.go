package main

import "context"

const ledger = "test-evaluations.txt"

func (s *study) evaluate(context.Context) error { return nil }
