"""Maceral analysis: the shares of each class in a sample's micrographs."""
