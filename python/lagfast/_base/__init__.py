"""What both halves stand on: arrays, checks, devices, files and text."""
