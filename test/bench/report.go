package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// A report is a table of measures.
type report struct {
	rows []string
}

// A target gives its description, and whether a value meets it.
type target func(value float64) (description string, met bool)

func atLeast(limit float64) target {
	return func(value float64) (string, bool) { return fmt.Sprintf("at least %g", limit), value >= limit }
}

func atMost(limit float64) target {
	return func(value float64) (string, bool) { return fmt.Sprintf("at most %g", limit), value <= limit }
}

// add records a value, with the figures that it comes from. The target may be nil.
func (r *report) add(measure string, value float64, goal target, format string, args ...any) {
	verdict := "\t"
	if goal != nil {
		description, met := goal(value)
		verdict = description + "\t" + map[bool]string{true: "met", false: "MISSED"}[met]
	}
	r.rows = append(r.rows, fmt.Sprintf("%s\t%.2f\t%s\t%s", measure, value, verdict, fmt.Sprintf(format, args...)))
	progress("%s: %.2f", measure, value)
}

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintf(table, "\nMEASURE\tVALUE\tTARGET\t\tFROM\n%s\n", strings.Join(r.rows, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

func median[T cmp.Ordered](values []T) T { return quantile(values, 0.5) }

// medianRatio compares two series round by round.
func medianRatio(ours, theirs []float64) float64 {
	ratios := make([]float64, len(ours))
	for i := range ours {
		ratios[i] = ours[i] / theirs[i]
	}
	return median(ratios)
}

// The fields of /proc/PID/status that give a process's resident memory, and its highest so far.
const resident, peak = "VmRSS:", "VmHWM:"

func memoryMiB(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field)
	var kib float64
	_, err = fmt.Sscan(value, &kib)
	return kib / 1024, err
}
