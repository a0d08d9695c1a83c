"""Labelled data, training, evaluation, the face simulator and the browser tool."""
