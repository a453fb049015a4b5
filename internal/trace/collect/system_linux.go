package collect

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// remoteTypes are the file systems on which a store to a mapping may wait for the network: NFS, SMB in three forms, Ceph, AFS in two, 9P, FUSE,
// OCFS2, GFS2, Lustre, GPFS, BeeGFS, PanFS, OrangeFS and WekaFS.
var remoteTypes = []uint32{unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
	unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC,
	0x01161970, 0x0bd00bd0, 0x47504653, 0x19830326, 0xaad7aaea, 0x20030528, 0x18031977}

// isRemote reports whether a path is on one of those file systems, or does not exist.
func isRemote(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) != nil || slices.Contains(remoteTypes, uint32(fs.Type))
}

// ThreadExists reports whether a thread is alive. That tells a call that hangs from one in which the process died.
func ThreadExists(id uint32) bool { return !errors.Is(unix.Kill(int(id), 0), unix.ESRCH) }
