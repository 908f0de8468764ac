"""Finds anchors, and judges them."""
