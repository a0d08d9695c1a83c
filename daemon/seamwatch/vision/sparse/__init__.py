"""Sparse coding: OMP, dictionary learning and max pooling."""
