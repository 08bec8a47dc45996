"""Old modules in which a class or a function has had its name changed."""
