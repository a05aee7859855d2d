"""Many photos into one folder, which never loses a file and can be resumed."""
