"""Datasets: `find` lists label files, each of `formats` reads its own, and `load` joins them."""
