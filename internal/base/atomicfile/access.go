package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/pkg/xattr"
)

// aclAttribute is the extended attribute in which Linux keeps a file's ACL.
const aclAttribute = "system.posix_acl_access"

// copyAccess gives f the owner, extended attributes and mode of the file at the path model.
// If that file does not exist, f gets newMode.
func copyAccess(f *os.File, model string, newMode fs.FileMode) error {
	info, err := os.Stat(model)
	if errors.Is(err, fs.ErrNotExist) {
		return f.Chmod(newMode)
	}
	if err != nil {
		return err
	}
	if err := copyOwner(f, info); err != nil {
		return fmt.Errorf("its owner cannot be kept: %w", err)
	}
	if err := copyAttributes(f, model); err != nil {
		return fmt.Errorf("its ACL cannot be kept: %w", err)
	}
	return f.Chmod(info.Mode().Perm())
}

func copyOwner(f *os.File, model fs.FileInfo) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	want := model.Sys().(*syscall.Stat_t)
	have := info.Sys().(*syscall.Stat_t)
	if want.Uid == have.Uid && want.Gid == have.Gid {
		return nil
	}
	return f.Chown(int(want.Uid), int(want.Gid))
}

// copyAttributes copies the extended attributes of model to f. It fails only if it cannot copy the ACL, because
// without the ACL the file's group would gain the permissions of the ACL's mask. Other failures are ignored, since
// the system may not let a user set an attribute such as an SELinux label.
func copyAttributes(f *os.File, model string) error {
	_ = xattr.FRemove(f, aclAttribute) // f may have inherited one from its folder
	names, _ := xattr.List(model)      // a file system that cannot list attributes has none
	for _, name := range names {
		value, err := xattr.Get(model, name)
		if err == nil {
			err = xattr.FSet(f, name, value)
		}
		if err != nil && name == aclAttribute {
			return err
		}
	}
	return nil
}
