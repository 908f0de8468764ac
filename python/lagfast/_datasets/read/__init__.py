"""What the readers of the formats share, and the checks on what they give."""
