"""From a path to sets of labels and their splits."""
