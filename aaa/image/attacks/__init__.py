"""Image attacks, one file each."""
