"""Tells a local disk from a file system that other machines may have mounted too."""

from pathlib import Path

# Those known to be local, since the other kind has no end, and caution costs only speed.
_LOCAL = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "reiserfs"),
    *("tmpfs", "ramfs", "rootfs", "overlay", "aufs", "fuse.fuse-overlayfs", "ecryptfs"),
    *("apfs", "hfs", "ufs", "ffs", "ntfs", "ntfs3", "refs", "fuseblk", "vfat", "fat32", "exfat"),
}
_known: dict[tuple[Path, int], bool] = {}
_MOST_KNOWN = 256


def is_local(path: Path) -> bool:
    """For a file that exists."""
    path = path.resolve()
    # With the device, since something else may be mounted there later.
    key = path.parent, path.stat().st_dev
    if (local := _known.get(key)) is None:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        local = _known[key] = _is_on_local_mount(path)
    return local


def _is_on_local_mount(path: Path) -> bool:
    import psutil

    try:
        mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    except OSError:
        return False
    # Of two on one folder, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount is None:
        return False
    # Windows names a share's file system as its server does, and adds "remote".
    return mount.fstype.lower() in _LOCAL and "remote" not in mount.opts.split(",")
