"""Scenes composed from a site's own paint, to train on and to check on."""
