package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	labelWidth = 18
	textWidth  = 78
)

func heading(text string) {
	if term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" {
		text = "\x1b[1m" + text + "\x1b[0m"
	}
	fmt.Printf("\n%s\n", text)
}

// say prints an observation beside the name of the place where it was made.
func say(where, format string, args ...any) {
	line := ""
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if line != "" && len(line)+len(word) >= textWidth {
			row(where, line)
			where, line = "", ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	row(where, line)
}

func row(label, text string) { fmt.Printf("   %-*s%s\n", labelWidth-3, label, text) }
