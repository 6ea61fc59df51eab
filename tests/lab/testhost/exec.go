package testhost

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Exec runs a command on the host as root and returns its stdout. An error quotes its stderr.
func (h *Host) Exec(ctx context.Context, command ...string) (string, error) {
	return h.exec(ctx, nil, command...)
}

// WriteFile writes a file on the host, making its folders.
func (h *Host) WriteFile(ctx context.Context, path string, content []byte, mode fs.FileMode) error {
	return h.install(ctx, path, bytes.NewReader(content), mode)
}

// CopyIn copies a file of the machine to the host, with its permissions.
func (h *Host) CopyIn(ctx context.Context, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return h.install(ctx, to, file, info.Mode())
}

// install writes from within the host, so that its symbolic links cannot lead to the machine's files.
func (h *Host) install(ctx context.Context, path string, content io.Reader, mode fs.FileMode) error {
	_, err := h.exec(ctx, content, "install", "-D", fmt.Sprintf("--mode=%o", mode.Perm()), "/dev/stdin", path)
	return err
}

func (h *Host) exec(ctx context.Context, stdin io.Reader, command ...string) (string, error) {
	// Once the host is gone, its PID may be another process's.
	if !h.On() {
		return "", fmt.Errorf("%s is off", h.Name)
	}
	stdout, err := h.machine.exec(ctx, h, stdin, command)
	if err != nil {
		return stdout, fmt.Errorf("on %s: %w", h.Name, err)
	}
	return stdout, nil
}
