"""Our own data sets, which paste objects on scenes."""
