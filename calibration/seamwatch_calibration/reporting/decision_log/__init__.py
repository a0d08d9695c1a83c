"""Reading the daemon's decision log, so that a fault loses only the lines that it touches."""
