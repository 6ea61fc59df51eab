package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxReplySize  = 8 << 20
	maxRetryAfter = 5 * time.Minute
	// Each pool costs a request in every refresh.
	maxPools    = 1000
	maxMachines = 10_000
)

type envelope struct {
	Status  int             `json:"status"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data"`
	// An older API lists machines here, with no envelope around them.
	Machines json.RawMessage `json:"machines"`
}

type payload struct {
	Pools    json.RawMessage `json:"nodepools"`
	Pool     json.RawMessage `json:"nodepool"`
	Machines json.RawMessage `json:"machines"`
}

// readReply returns the data of a successful reply. Its errors never hold the token.
func readReply(response *http.Response, token string) (payload, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	if err != nil {
		return payload{}, networkError{fmt.Errorf("reading the reply: %w", err)}
	}
	reply, unreadable := decodeEnvelope(body)
	reply.Message = strings.ReplaceAll(reply.Message, token, "[token]")
	switch {
	case !successful(response.StatusCode), !successful(cmp.Or(reply.Status, http.StatusOK)):
		return payload{}, newStatusError(response, reply, unreadable)
	case response.StatusCode == http.StatusNoContent:
		return payload{}, nil
	case unreadable != nil:
		return payload{}, fmt.Errorf("HTTP %d: %w", response.StatusCode, unreadable)
	}
	data := payload{Machines: reply.Machines}
	if reply.Data != nil {
		if err := json.Unmarshal(reply.Data, &data); err != nil {
			return payload{}, fmt.Errorf(`the reply's "data" is malformed: %w`, err)
		}
	}
	return data, nil
}

func decodeEnvelope(body []byte) (envelope, error) {
	if len(body) > maxReplySize {
		return envelope{}, fmt.Errorf("the reply is larger than %d MiB", maxReplySize>>20)
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		return envelope{}, errHTML
	}
	var reply envelope
	if err := json.Unmarshal(body, &reply); err != nil {
		return envelope{}, fmt.Errorf("the reply is not the API's JSON: %w", err)
	}
	return reply, nil
}

func successful(status int) bool {
	return status/100 == 2
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(time.Until(date), maxRetryAfter)
	}
	return 0
}
