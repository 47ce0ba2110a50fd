package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionalphapb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
)

// Access says who may call a gRPC method, once --admins or --stores is set.
type Access int

const (
	// Admins are the callers that --admins names. It applies to every method that [Spec.Access] leaves out.
	Admins Access = iota
	// Stores are the callers that --stores names. An admin is not also a store.
	Stores
	// Anyone is every caller that mutual TLS admits.
	Anyone
)

// hostAccess is for the methods that the host itself serves.
var hostAccess = map[string]Access{
	hostpb.HostService_Describe_FullMethodName:                             Anyone,
	hostpb.HostService_Watch_FullMethodName:                                Anyone,
	healthpb.Health_Check_FullMethodName:                                   Anyone,
	healthpb.Health_List_FullMethodName:                                    Anyone,
	healthpb.Health_Watch_FullMethodName:                                   Anyone,
	reflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName:      Anyone,
	reflectionalphapb.ServerReflection_ServerReflectionInfo_FullMethodName: Anyone,
}

func (c *Config) restrictsAccess() bool { return len(c.Admins)+len(c.Stores) > 0 }

func (c *Config) validateAccess() error {
	var unverified error
	if c.restrictsAccess() && c.TrustedCAFile == "" {
		unverified = errors.New("--admins and --stores need --trusted-ca-file, because only a verified certificate names a caller")
	}
	return errors.Join(unverified, flagError("--admins", validateNames(c.Admins)), flagError("--stores", validateNames(c.Stores)))
}

func validateNames(names []string) error {
	if names != nil && len(names) == 0 { // as from --admins="$UNSET"
		return errors.New("give at least one name, or leave the flag out")
	}
	for _, name := range names {
		if rest := strings.TrimPrefix(strings.TrimSpace(name), "*."); rest == "" || strings.Contains(rest, "*") {
			return fmt.Errorf("%q must be a name from a certificate, or *.DOMAIN", name)
		}
	}
	return nil
}

// warnOfAccess says at start-up if the settings leave every method open, or close some to everyone.
func (in *Instance) warnOfAccess(ctx context.Context) {
	hasStores := false
	for _, access := range in.spec.Access {
		hasStores = hasStores || access == Stores
	}
	switch {
	case !in.cfg.restrictsAccess():
		in.log.WarnContext(ctx, "every client may call every method; to limit that, use mutual TLS and --admins")
	case len(in.cfg.Admins) == 0:
		in.log.WarnContext(ctx, "--admins is not set, so no client may make changes")
	case hasStores && len(in.cfg.Stores) == 0:
		in.log.WarnContext(ctx, "--stores is not set, so no store may report")
	}
}

// Authorize returns a gRPC error, and logs the refusal, unless the caller has the given access. The
// host has already done this for the method as a whole. A handler needs it only if some of its
// requests read and others write.
func (in *Instance) Authorize(ctx context.Context, access Access) error {
	if access == Anyone || !in.cfg.restrictsAccess() {
		return nil
	}
	flag, allowed, code := "--admins", in.cfg.Admins, codes.PermissionDenied
	if access == Stores {
		// To a store, PermissionDenied means that it has been removed for good, and may delete its data.
		flag, allowed, code = "--stores", in.cfg.Stores, codes.Unauthenticated
	}
	for _, name := range callerNames(ctx) {
		if slices.ContainsFunc(allowed, func(pattern string) bool { return nameMatches(strings.TrimSpace(pattern), name) }) {
			return nil
		}
	}
	method, _ := grpc.Method(ctx)
	in.log.WarnContext(ctx, "call refused", "caller", Caller(ctx), "method", method, "needs", flag)
	return grpcstatus.Errorf(code, "%s may not call %s: its certificate has no name that is in %s", Caller(ctx), method, flag)
}

// nameMatches compares exactly, except that a pattern's leading "*" stands for one DNS label. A wildcard in
// the certificate's name stands for nothing, so that a server's certificate does not pass for each name under it.
func nameMatches(pattern, name string) bool {
	domain, wildcard := strings.CutPrefix(pattern, "*.")
	if !wildcard {
		return name == pattern
	}
	label, rest, _ := strings.Cut(name, ".")
	return rest == domain && label != "" && !strings.ContainsAny(label, "@/: ")
}

// accessOptions make a server check each call before its handler runs.
func (in *Instance) accessOptions() []grpc.ServerOption {
	authorize := func(ctx context.Context, method string) error {
		access, ok := hostAccess[method]
		if !ok {
			access = in.spec.Access[method]
		}
		return in.Authorize(ctx, access)
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := authorize(ctx, info.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, req)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := authorize(stream.Context(), info.FullMethod); err != nil {
				return err
			}
			return handle(server, stream)
		}),
	}
}
