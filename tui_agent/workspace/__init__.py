"""The outside world: files, processes, snapshots and landing."""
