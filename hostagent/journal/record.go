package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// RecordFile notes a file as it is now, and the folders that writing it would make.
func (j *Journal) RecordFile(sys system.System, path string) error {
	for folder := filepath.Dir(path); !system.Exists(sys, folder); folder = filepath.Dir(folder) {
		j.Folders = append(j.Folders, folder)
	}
	slices.Sort(j.Folders)
	j.Folders = slices.Compact(j.Folders)
	slices.Reverse(j.Folders)

	original := Original{Path: path}
	info, err := os.Lstat(sys.Path(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case info.Mode()&fs.ModeSymlink != 0:
		original.Existed = true
		original.Link, err = os.Readlink(sys.Path(path))
	default:
		original.Existed, original.Mode = true, info.Mode().Perm()
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			original.UID, original.GID = int(stat.Uid), int(stat.Gid)
		}
		original.Content, err = os.ReadFile(sys.Path(path))
	}
	j.Files = append(j.Files, original)
	return err
}

// RecordTree notes what a folder holds now.
func (j *Journal) RecordTree(sys system.System, path string) error {
	tree := Tree{Path: path}
	err := tree.Walk(sys, func(_, relative string) (bool, error) {
		tree.Entries = append(tree.Entries, relative)
		return true, nil
	})
	j.Trees = append(j.Trees, tree)
	return err
}

// Walk visits the tree as it is now, and enters each folder for which visit returns true. It follows a
// link only at the top, and never enters a mount below the top.
func (t Tree) Walk(sys system.System, visit func(path, relative string) (bool, error)) error {
	top, err := filepath.EvalSymlinks(sys.Path(t.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	mounts, err := sys.MountPoints(top)
	if err != nil {
		return err
	}
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(top, path)
		if err != nil {
			return err
		}
		enter, err := visit(path, relative)
		if err == nil && entry.IsDir() && (!enter || path != top && slices.Contains(mounts, path)) {
			return fs.SkipDir
		}
		return err
	})
}
