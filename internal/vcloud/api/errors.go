package api

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"
)

var (
	errHTML  = errors.New("the reply is an HTML page, from a proxy or a wrong MGMT_URL")
	errEmpty = errors.New("the reply is empty")
)

// A StatusError is a reply that reports a failure.
type StatusError struct {
	// Status is the HTTP status, or the one in the body where that contradicts a success.
	Status     int
	RetryAfter time.Duration

	httpStatus int
	message    string
	unreadable error
}

func newStatusError(response *http.Response, body envelope, unreadable error) *StatusError {
	e := &StatusError{
		Status:     response.StatusCode,
		RetryAfter: retryAfter(response.Header),
		httpStatus: response.StatusCode,
		message:    body.Message,
		unreadable: unreadable,
	}
	if successful(e.Status) {
		e.Status = body.Status
	}
	return e
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d", e.httpStatus)
	if e.Status != e.httpStatus {
		text = fmt.Sprintf("status %d inside an %s", e.Status, text)
	}
	if e.unreadable != nil {
		text += ": " + e.unreadable.Error()
	} else if e.message != "" {
		text += fmt.Sprintf(": %.300q", e.message)
	}
	if e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
		text += " (check PROVIDER_TOKEN)"
	}
	if e.RetryAfter > 0 {
		text += fmt.Sprintf(" (retry after %s)", e.RetryAfter.Round(time.Second))
	}
	return text
}

// IsNotFound reports whether the API itself, and not a proxy before it, answered 404.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.unreadable == nil
}

// A networkError is a request that got no whole reply. It may still have had its effect.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// An uncertainError is the failure of a call that may have taken effect: at least one attempt was not clearly refused.
type uncertainError struct{ error }

func (e uncertainError) Unwrap() error { return e.error }

// MayHaveTakenEffect reports whether VCloud may have carried out a write that failed.
func MayHaveTakenEffect(err error) bool {
	_, uncertain := errors.AsType[uncertainError](err)
	return uncertain
}

// refused reports whether a request was turned down. A 5xx may come from a gateway that timed out.
func refused(err error) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status < http.StatusInternalServerError
}

// transient reports whether the same request may succeed in a moment.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError
	}
	_, network := errors.AsType[networkError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return network && !untrusted && !errors.Is(err, errRedirect)
}
