"""From a frame to a decision. The daemon, `replay` and `check` all go this one way."""
