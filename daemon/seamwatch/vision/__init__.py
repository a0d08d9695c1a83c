"""Arrays in, results out. Nothing here knows a camera, a clock or a socket."""
