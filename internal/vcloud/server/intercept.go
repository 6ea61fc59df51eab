package server

import (
	"context"
	"errors"
	"path"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/klog/v2"

	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
	"github.com/fromzero-dev/fromzero/internal/vcloud/fleet"
)

// maxCallTime bounds a caller that sets no deadline.
const maxCallTime = time.Minute

// intercept shortens each call's deadline, so that the autoscaler gets cached data or the real error before its own
// timeout. It also gives each error its gRPC code.
//
//nolint:forbidigo // gRPC sets the signature.
func intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	budget := maxCallTime
	if deadline, ok := ctx.Deadline(); ok {
		budget = min(budget, time.Until(deadline)*4/5)
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	reply, err := handle(ctx, request)
	if err == nil {
		return reply, nil
	}
	klog.FromContext(ctx).Error(err, "A call from the autoscaler failed", "method", path.Base(info.FullMethod))
	if _, hasCode := status.FromError(err); hasCode {
		return nil, err
	}
	return nil, status.Error(code(err), err.Error())
}

func code(err error) codes.Code {
	switch {
	case errors.Is(err, fleet.ErrUnknownPool):
		return codes.NotFound
	case errors.Is(err, fleet.ErrRefused), errors.Is(err, api.ErrDryRun):
		return codes.FailedPrecondition
	default:
		return codes.Unavailable
	}
}
