//go:build certmanager1.19

package main

import "github.com/cert-manager/cert-manager/pkg/controller"

var newerShims []string

func setNewerOptions(*controller.ContextOptions) error { return nil }
