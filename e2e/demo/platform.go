// Package demo shows the platform and the races to a person.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// withPlatform runs use with etcd and the services up, and takes them down again.
func withPlatform(ctx context.Context, programs lab.Programs, p progress, use func(*lab.Lab, *lab.TSO) error) (err error) {
	if _, err := programs.Path("tso"); err != nil {
		return err
	}
	p.heading("Starting the platform")
	var l *lab.Lab
	if err := p.step("etcd", func() (_ string, err error) {
		if l, err = lab.New(ctx, programs, claimtest.Config{Members: 3, Private: true}); err != nil {
			return "", err
		}
		return "3 members at " + strings.Join(l.Etcd.Endpoints(), ","), nil
	}); err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() == nil {
			fmt.Fprint(os.Stderr, l.Logs())
		}
		err = errors.Join(err, l.Close())
	}()

	var service *lab.TSO
	if err := p.step("tso", func() (_ string, err error) {
		if service, err = l.StartTSO(ctx, 3, "--http-addr=127.0.0.1:0"); err != nil {
			return "", err
		}
		primary, err := service.Primary(ctx)
		return "3 processes; the primary is " + primary.Name, err
	}); err != nil {
		return err
	}
	return use(l, service)
}

// Up runs the platform until ctx ends.
func Up(ctx context.Context, programs lab.Programs) error {
	return withPlatform(ctx, programs, newProgress(), func(l *lab.Lab, service *lab.TSO) error {
		fmt.Println()
		for _, in := range service.Running() {
			http, err := in.AwaitValue(ctx, "http_addr")
			if err != nil {
				return err
			}
			fmt.Printf("%s  pid %d  gRPC %s  http://%s/metrics\n", in.Name, in.PID(), in.Address, http)
		}
		fmt.Printf(`
In another terminal, call the service while you kill or add instances:

  %[1]s/tenure-demo load %[2]s
  %[1]s/tso --endpoints %[3]s --name tso-4 --listen-addr 127.0.0.1:0

Ctrl-C stops the platform and removes its data.
`, programs, strings.Join(service.Endpoints(), " "), strings.Join(l.Etcd.Endpoints(), ","))
		<-ctx.Done()
		return nil
	})
}
