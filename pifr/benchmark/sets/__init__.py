"""One kind of set a file. Each has `find`, which lists such sets at a path, and `read`, which opens one."""
