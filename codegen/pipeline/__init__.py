"""From options to a plan: the selected operators, and the files that hold them."""
