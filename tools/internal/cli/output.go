package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A format is the value of --output.
type format string

const (
	table  format = "table"
	asJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != table && *f != asJSON {
		return errors.New("it must be table or json")
	}
	return nil
}

// A grid is the rows of a table. The first row is the header.
type grid [][]string

// show prints value as one line of JSON if f is asJSON. Otherwise it prints each grid that has rows
// below its header.
func show[T any](f format, value T, grids ...grid) error {
	if f == asJSON {
		return json.NewEncoder(os.Stdout).Encode(value)
	}
	out, gap := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), ""
	for _, g := range grids {
		if len(g) < 2 {
			continue
		}
		fmt.Fprint(out, gap)
		gap = "\n"
		for _, row := range g {
			cells := make([]string, len(row))
			for i, text := range row {
				cells[i] = cell(text)
			}
			fmt.Fprintln(out, strings.Join(cells, "\t"))
		}
	}
	return out.Flush()
}

// cell quotes text with unprintable characters, so that a value from etcd cannot break the table or
// send escape sequences to the terminal.
func cell(text string) string {
	if text == "" {
		return "-"
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' }) {
		return strconv.Quote(text)
	}
	return text
}
