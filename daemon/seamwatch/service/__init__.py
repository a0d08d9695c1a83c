"""The daemon: the decision loop and what stands around it."""
