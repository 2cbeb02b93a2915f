"""Regions of a picture, and the default way to label its parts."""
